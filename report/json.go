package report

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/internal/pattern"
	"mcpaudit/internal/redact"
	"mcpaudit/internal/text"
	"mcpaudit/rules"
)

// document is the JSON form of a report.
type document struct {
	*Report
	Pattern *pattern.Pattern `json:"pattern"`
	Ledger  []tally          `json:"ledger"`
}

var jsonOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// WriteJSON writes the report in its versioned JSON form, which [ReadJSON] reads.
func (r *Report) WriteJSON(w io.Writer) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, jsonOptions, jsontext.WithIndent("  ")), document{r, r.pattern(), r.ledger}, jsonOptions)
}

// writeJSONLines writes each listed request on a line of its own.
func (r *Report) writeJSONLines(w io.Writer) error {
	lines := jsontext.NewEncoder(w, jsonOptions)
	for i := range r.Requests {
		if err := json.MarshalEncode(lines, &r.Requests[i], jsonOptions); err != nil {
			return err
		}
	}
	return nil
}

// ReadJSON reads a report that [Report.WriteJSON] wrote. Its errors never quote the input.
func ReadJSON(r io.Reader) (*Report, error) {
	var doc struct {
		Report
		Ledger []tally `json:"ledger"`
	}
	err := json.UnmarshalRead(text.NewReader(r), &doc, jsonOptions, json.WithUnmarshalers(json.JoinUnmarshalers(
		printing[string](), printing[rules.Class](), printing[rules.Severity](), printing[rules.Confidence](),
	)))
	if doc.SchemaVersion > SchemaVersion {
		return nil, fmt.Errorf("a report of version %d needs a newer mcpaudit", doc.SchemaVersion)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("not a JSON report: invalid or cut off at byte %d", syntax.ByteOffset)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, fmt.Errorf("not a JSON report: unexpected value at byte %d", semantic.ByteOffset)
	}
	switch {
	case err != nil:
		return nil, err
	case doc.SchemaVersion < 1 || doc.Sources == nil:
		return nil, errors.New("not a JSON report: write one with `mcpaudit scan --format json`")
	case doc.Ledger == nil:
		return nil, errors.New(`the report has lost its "ledger", which holds its counts`)
	}
	doc.ledger = doc.Ledger
	return &doc.Report, nil
}

// printing reads strings as a Builder would have left them, since anyone can edit a file.
func printing[T ~string]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(in *jsontext.Decoder, s *T) error {
		if in.PeekKind() != '"' {
			return errors.ErrUnsupported
		}
		token, err := in.ReadToken()
		*s = T(redact.Printable(token.String()))
		return err
	})
}
