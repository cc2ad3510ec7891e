// Package analyze works out ownership: which legs, answers, cancellations and
// DELETEs belong to which request. It states facts and how firmly each is tied
// to its request, and leaves the causes to package rules.
//
// A reader's events go into an [Evidence]. Its correlator goes through them once,
// in time order, and hands over a [Request] for each call. The terms used here:
//
//   - A leg is one HTTP response on which an answer is due.
//   - A lane is one point of view within a source, such as a process.
//   - A scope is one space of request ids within a lane: a session, or an
//     endpoint that has none.
//   - A [Stamp] is when and where something was recorded, and a [Observation] is what.
//   - Unowned evidence names no request, and is placed by elimination.
package analyze
