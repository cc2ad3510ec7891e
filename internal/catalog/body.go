package catalog

import (
	"regexp"
	"strings"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// The error of a refusal or of a late answer may quote the body of the response, which says more than the error does.

// <title>504 Gateway Time-out</title>
// <title>tools.example.com | 524: A timeout occurred</title>
var pageStatus = regexp.MustCompile(`<title>(?:[^<|]*\| )?([45]\d\d)\b`)

// readBody takes what a quoted response body says.
func (r *Reading) readBody(body string) {
	if m := pageStatus.FindStringSubmatch(body); m != nil && r.Status == 0 {
		r.Status = parseStatus(m[1])
	}
	if strings.HasPrefix(body, "Parse error") {
		r.Code = codeParseError
	}
	if r.Entry.SDK == capture.Go && r.Entry.Status == 0 && body != "" {
		// The Go SDK quotes a JSON-RPC error without its id, so it may be the request's own answer.
		r.Inferred = r.Code == 0 && meaningOfWords(body) == capture.MeansOther
	}
	if r.Transport == capture.Legacy && r.Entry.SDK == capture.Java && r.Status == 404 && body == "" {
		r.Inferred = true
		r.means = capture.MeansSessionUnknown
	}
	message := new(wire.Digester).Salvage([]byte(body), capture.Server)[0]
	switch {
	case r.Fact == LateAnswer && (message.Kind == capture.KindResult || message.Kind == capture.KindError):
		r.answer = message.Kind
		r.ID = message.ID
	case message.Kind != capture.KindError:
		return
	}
	r.Code = message.Code
	r.Text = message.Text
	// An error with an id and an ordinary code may be the request's own answer, whatever the status.
	isOrdinary := message.Code == codeInternal || message.Code == wire.CodeInvalidParams
	r.Inferred = r.Inferred || (r.Fact == Refused && message.ID.Known() && isOrdinary)
}

// statusIsOnlyWords reports whether a refusal's status is left out, and its body has the words of one. They may be the
// server's about a backend of its own.
func (r *Reading) statusIsOnlyWords() bool {
	if r.Fact != Refused || r.Status != 0 || r.hidesBody {
		return false
	}
	switch meaningOfWords(r.Text) {
	case capture.MeansUnauthorized, capture.MeansProxyTimeout:
		return true
	case capture.MeansSessionUnknown:
		// The SDKs' servers say this in a JSON-RPC error, or in plain text. Other JSON may be about a login's session.
		return r.Code == 0 && strings.HasPrefix(r.Text, "{")
	}
	return false
}
