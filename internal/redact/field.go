package redact

import (
	"slices"
	"strings"
)

// A log's fields can hold anything, so a value is shown only if its field's name says that it is about the system.

var (
	// systemWords end the names of such fields: service.version, k8s.pod.name, upstream_addr.
	systemWords = strings.Fields(`version ver release build commit sha revision rev tag image branch
		file pod node host hostname instance container machine replica worker pid process shard
		service app application component module logger program unit job queue pool sdk runtime platform os arch
		env environment stage region zone az dc datacenter cluster namespace deployment context cell stack slot
		server upstream backend gateway proxy route path endpoint url transport protocol provider model tool method
		level severity status channel variant flag experiment cohort tier plan canary user-agent`)
	// hostWords are those among them whose value names a machine. A pod's name is its host name.
	hostWords = strings.Fields(`host hostname pod node machine instance`)
	// genericWords may follow a system word, and say nothing by themselves.
	genericWords = strings.Fields(`name id type number addr address ip group`)
	// privateWords make a field private wherever they stand in its name: toolInput.version, user.region.
	privateWords = strings.Fields(`arg args argument arguments param params parameter parameters input output result
		answer response prompt query body content text message stderr stdout
		token secret password pass key auth authorization cookie session credential credentials
		user usr customer account person member owner patient email`)
	// peerWords name the other end of a connection, whose host or address is a person's.
	peerWords = strings.Fields(`client remote source peer forwarded`)
)

// isAboutTheSystem reports whether a field's name is that of a version, a place in a deployment, or the like.
func isAboutTheSystem(field string) bool {
	words := wordsOfField(field)
	hasOneOf := func(list []string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(list, w) })
	}
	if hasOneOf(privateWords) || (hasOneOf(peerWords) && hasOneOf([]string{"host", "hostname"})) {
		return false
	}
	return slices.Contains(systemWords, subjectOf(words))
}

func wordsOfField(field string) []string {
	spelled := strings.ToLower(strings.Join(word.FindAllString(field, -1), " "))
	return strings.Fields(strings.Replace(spelled, "user agent", "user-agent", 1))
}

// subjectOf returns the last word of a field's name that says something, or "".
func subjectOf(words []string) string {
	for _, w := range slices.Backward(words) {
		if !slices.Contains(genericWords, w) {
			return w
		}
	}
	return ""
}
