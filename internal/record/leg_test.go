package record

import (
	"bytes"
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"testing"

	"mcpaudit/capture"
)

func TestABodyThatCannotBeDecodedIsInvalid(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, answer)
	_ = packer.Close()
	for _, test := range []struct {
		name, encoding, body, want string
		omitted                    bool
	}{
		{name: "gzip", encoding: "gzip", body: packed.String(), want: "open request headers result end"},
		{name: "plain text that is called gzip", encoding: "gzip", body: answer, want: "open request headers invalid end"},
		// The client may know a coding that the recorder does not.
		{name: "an unknown coding", encoding: "unknown", body: answer, want: "open request headers end", omitted: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := start(t, Config{Upstream: serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Encoding", test.encoding)
				stream(w, test.body)
			})})
			if _, body := g.do(http.MethodPost, g.URL(), call); body != test.body {
				t.Errorf("the client got %q, want %q", body, test.body)
			}
			e := g.finish()[0]
			if got := kinds(e.Evidence); got != test.want || e.Omitted != test.omitted {
				t.Errorf("got %q and omitted %v, want %q and %v", got, e.Omitted, test.want, test.omitted)
			}
		})
	}
}

func TestARefusedPreflightIsRecordedAsItsPost(t *testing.T) {
	const page = "http://localhost:5173"
	g := start(t, Config{Upstream: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", page)
		w.Header().Set("Access-Control-Allow-Headers", "content-type")
	})})
	g.do(http.MethodOptions, g.URL(), "", "Origin: "+page, "Access-Control-Request-Method: POST",
		"Access-Control-Request-Headers: content-type,mcp-session-id")
	evidence := g.finish()[0].Evidence
	if kinds(evidence) != "open request end" || evidence[2].Means != capture.MeansBlocked {
		t.Errorf("recorded %+v", evidence)
	}
}

func TestAPreflightThatForbidsCookiesIsRecordedIfNoPostFollows(t *testing.T) {
	const origin, browser = "Origin: http://localhost:5173", "User-Agent: Mozilla/5.0"
	for posts, want := range map[bool]string{false: "open request end", true: ""} {
		g := start(t, Config{Upstream: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Access-Control-Allow-Origin", "*")
		})})
		g.do(http.MethodOptions, g.URL(), "", origin, browser, "Access-Control-Request-Method: POST")
		if posts {
			g.do(http.MethodPost, g.URL(), call, origin, browser)
		}
		if got := kinds(g.finish()[0].Evidence); got != want {
			t.Errorf("with a POST %v: recorded %q, want %q", posts, got, want)
		}
	}
}

func TestAPreflightWithoutAResponseIsRecordedAsItsPost(t *testing.T) {
	g := start(t, Config{Upstream: serveRaw(t, func(*net.TCPConn) {})})
	if response, err := g.try(http.MethodOptions, g.URL(), "", "Access-Control-Request-Method: POST"); err == nil {
		response.Body.Close()
		t.Fatalf("the client got %s", response.Status)
	}
	evidence := g.finish()[0].Evidence
	if kinds(evidence) != "open request end" || evidence[2].End != capture.EndError {
		t.Errorf("recorded %+v", evidence)
	}
}
