package lines

import (
	"hash/maphash"
	"slices"
	"time"

	"mcpaudit/internal/clock"
)

// An export that runs newest first has its lines of equal time either backwards too, or in their own order.

// Timed is a line with the time that its platform has sorted it by.
type Timed struct {
	Nano int64
	Text []byte
}

// votes counts the signs that lines of equal time are in their order, and those that they are not.
type votes struct{ forwards, backwards int }

// signs are the ways to tell, the surest first. Least is how many votes it takes.
var signs = []struct {
	count func(*votes, []Timed)
	least int
}{{countOwnTimes, 1}, {countCalls, 1}, {countFurtherLines, 1}, {countHabits, 3}}

// TiesRunBackwards reports whether lines of equal time are in the opposite of the order in which they were written,
// and whether anything shows that. Each list is the lines of one process, with rising times.
func TiesRunBackwards(processes [][]Timed) (backwards, isKnown bool) {
	// A log has some votes for the wrong side, as where threads write side by side.
	const lead = 4
	if !slices.ContainsFunc(processes, func(all []Timed) bool { return len(ties(all)) < len(all) }) {
		// These lines are a sample, and the rest of the log may have ties.
		return false, false
	}
	var ownTimes votes
	for n, sign := range signs {
		var v votes
		for _, all := range processes {
			sign.count(&v, all)
		}
		if v.backwards >= sign.least && v.backwards > lead*v.forwards {
			return true, true
		}
		if v.forwards >= sign.least && v.forwards > lead*v.backwards {
			return false, true
		}
		if n == 0 {
			ownTimes = v
		}
	}
	// A program may date some lines by their start. The majority of its times is still better than a guess.
	return ownTimes.backwards > ownTimes.forwards, false
}

// ties cuts lines into the groups of equal time.
func ties(all []Timed) (groups [][]Timed) {
	start := 0
	for i := 1; i <= len(all); i++ {
		if i == len(all) || all[i].Nano != all[start].Nano {
			groups = append(groups, all[start:i])
			start = i
		}
	}
	return groups
}

// countOwnTimes goes by the lines whose own clock is finer than their platform's.
func countOwnTimes(v *votes, all []Timed) {
	var parser clock.Parser
	for _, group := range ties(all) {
		var latest time.Time
		for _, line := range group {
			own, err := parser.Parse(Parse(line.Text).Timestamp())
			switch {
			case err != nil:
				continue
			case latest.IsZero():
			case own.After(latest):
				v.forwards++
			case own.Before(latest):
				v.backwards++
			}
			latest = own
		}
	}
}

// countCalls goes by the calls whose request and answer have one time.
func countCalls(v *votes, all []Timed) {
	for _, group := range ties(all) {
		// hasBegun says of each call whether its latest line was its beginning.
		hasBegun := map[string]bool{}
		for _, line := range group {
			call, begins := callOf(line.Text[:min(len(line.Text), directionReach)])
			// The Go SDK logs a request once its POST has returned, which can be after its answer.
			if call == "" || StartsWith(line.Text, "write: ") {
				continue
			}
			begun, seen := hasBegun[call]
			switch {
			case begun && !begins:
				v.forwards++
			case seen && !begun && begins:
				v.backwards++
			}
			hasBegun[call] = begins
		}
	}
}

// countFurtherLines goes by the records of several lines, such as stack traces, whose first line alone has a time.
func countFurtherLines(v *votes, all []Timed) {
	for _, group := range ties(all) {
		hasFurtherLines := slices.ContainsFunc(group, func(line Timed) bool { return StartsWith(line.Text, " ", "\t") })
		startsTimed := findTime(group[0].Text) != nil
		endsTimed := findTime(group[len(group)-1].Text) != nil
		switch {
		case hasFurtherLines && startsTimed && !endsTimed:
			v.forwards++
		case hasFurtherLines && endsTimed && !startsTimed:
			v.backwards++
		}
	}
}

// A program takes the same steps again and again. Two lines that have one time here often have two times elsewhere.
const (
	// habitLines and habitPause are how far apart two lines may be that belong to one series of steps. With more
	// room, the end of one call and the start of the next pass for a habit.
	habitLines = 2
	habitPause = 50 * time.Millisecond
)

// countHabits goes by the pairs of lines that come in only one order wherever their times differ.
func countHabits(v *votes, all []Timed) {
	type pair struct{ first, second uint64 }
	wordings := make([]uint64, len(all))
	apart := map[pair]bool{}
	tied := map[pair]bool{}
	for i, line := range all {
		wordings[i] = wordingOf(line.Text)
		for before := max(0, i-habitLines); before < i; before++ {
			pause := time.Duration(line.Nano - all[before].Nano)
			if pause == 0 {
				tied[pair{wordings[before], wordings[i]}] = true
			} else if pause <= habitPause {
				apart[pair{wordings[before], wordings[i]}] = true
			}
		}
	}
	for p := range tied {
		asHere := apart[p]
		turned := apart[pair{p.second, p.first}]
		switch {
		case asHere && !turned:
			v.forwards++
		case turned && !asHere:
			v.backwards++
		}
	}
}

// wordingOf returns a hash of a line's start without its digits, which stays the same each time that it is logged.
func wordingOf(text []byte) uint64 {
	const reach = 160
	wording := make([]byte, 0, reach)
	for _, c := range text {
		if len(wording) == reach {
			break
		}
		if c < '0' || c > '9' {
			wording = append(wording, c)
		}
	}
	return maphash.Bytes(seed, wording)
}
