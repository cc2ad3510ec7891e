package gosdk

import (
	"errors"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/capture"
	"mcpaudit/internal/wire"
)

// The transport logs a result before the client decodes it. If that fails, the caller gets an error and the log no line.

// decodedResult holds the members of a result that the client needs in one form.
type decodedResult struct {
	Content []struct {
		Type     string   `json:"type"`
		Text     string   `json:"text"`
		Data     string   `json:"data"`
		Resource struct{} `json:"resource"`
	} `json:"content"`
	IsError bool `json:"isError"`
}

// "[REDACTED]"
// "..."
var placeholder = regexp.MustCompile(`(?i)^"(?:[\W_]*(?:redacted|removed|omitted|hidden|masked|filtered|truncated|snip)\b.*|\W+)"$`)

// isUndecodable reports whether the client fails on the result in a message.
//
//	{"jsonrpc":"2.0","id":3,"result":{"content":"3 orders"}}
//	{"jsonrpc":"2.0","id":3,"result":{"content":[{"type":"json","json":{}}]}}
func isUndecodable(message []byte) bool {
	var response struct {
		Result decodedResult `json:"result"`
	}
	err := json.Unmarshal(message, &response, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return hasWrongType(message, err)
	}
	for _, item := range response.Result.Content {
		if !wire.IsBlockType(item.Type) && !placeholder.MatchString(`"`+item.Type+`"`) {
			return true
		}
		// Other text that is no base64 may be a person's cut of it.
		if strings.HasPrefix(item.Data, "data:") {
			return true
		}
	}
	return false
}

// hasWrongType tells a value of the wrong type from a line that was cut, and from what a person has blanked out.
func hasWrongType(message []byte, err error) bool {
	mismatch, isMismatch := errors.AsType[*json.SemanticError](err)
	if !isMismatch {
		return false
	}
	value := stringValue.Find(message[min(int(mismatch.ByteOffset), len(message)):])
	return !placeholder.Match(value)
}

// "3 orders"
var stringValue = regexp.MustCompile(`^"(?:[^"\\]|\\.)*"`)

// stateUndecodable states such a result, and that its call has failed. A later release may take it, so both are inferred.
func (r *reader) stateUndecodable(result capture.Event, wasWaiting bool) {
	result.Flags |= capture.Misshapen
	lane := r.lane().Inferred()
	lane.Emit(capture.Server, result)
	if !wasWaiting {
		r.undecodable.Add(result.ID, r.stream.Here().Time)
		return
	}
	lane.Ended(result.ID, capture.EndEOF|capture.EndClientAbort, "")
	lane.Failed(result.ID)
}
