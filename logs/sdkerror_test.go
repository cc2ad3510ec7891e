package logs

import (
	"testing"

	"mcpaudit/capture"
)

func TestSDKError(t *testing.T) {
	type says struct {
		kind         capture.Kind
		status, code int
		flags        capture.Flags
	}
	const stack = "\n    at StreamableHTTPClientTransport.send (file:///app/sdk.js:1:1)"
	for text, want := range map[string]says{
		`Error POSTing to endpoint (HTTP 400): {"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`: {kind: capture.KindHeaders, status: 400, code: -32700},

		"Streamable HTTP error: Error POSTing to endpoint: oops" + stack + " {\n  code: 502\n}": {kind: capture.KindHeaders, status: 502},
		`Error POSTing to endpoint: {"status": 404} SSE stream disconnected`:                    {kind: capture.KindHeaders, status: capture.StatusFailed},
		"UnauthorizedError: Unauthorized":                                                       {kind: capture.KindHeaders, status: capture.StatusFailed},
		"Unexpected content type: null":                                                         {kind: capture.KindHeaders, status: 200},
		"SSE stream disconnected: TypeError: terminated":                                        {kind: capture.KindEnd},
		"TypeError: fetch failed" + stack:                                                       {kind: capture.KindEnd, flags: capture.NoHeaders},
		"TypeError: fetch failed\n    at async Transport._startOrAuthSse (file:///sdk.js:1:1)":  {},
		"Failed to reconnect SSE stream: fetch failed":                                          {},
		"SyntaxError: Unexpected end of JSON input":                                             {kind: capture.KindInvalid},
		`Received a response for an unknown message ID: {"jsonrpc":"2.0","id":9,"result":{}}`:   {kind: capture.KindResult},
	} {
		var e capture.Event
		known := sdkError(&e, text)
		if got := (says{e.Kind, e.Status, e.Code, e.Flags}); !known || got != want {
			t.Errorf("%q: known %t, got %+v, want %+v", text, known, got, want)
		}
	}
	if e := (capture.Event{}); sdkError(&e, "the disk is full") {
		t.Errorf("an unknown error gave %+v", e)
	}
}
