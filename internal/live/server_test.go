package live

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

const sessionID = "6f1c0de5-live-test-session"

// server is an MCP server for one client. The name of the tool that is called
// says how the call goes. It serves Streamable HTTP on /mcp, and HTTP+SSE on /sse.
type server struct {
	ponged   chan struct{}
	deleted  chan struct{}
	shutdown chan struct{}
	delete   func()
	// due holds what is to be sent on a GET: after a resumption, or on the legacy stream.
	due chan string
}

func startServer(t testing.TB) string {
	s := &server{ponged: make(chan struct{}, 1), deleted: make(chan struct{}), shutdown: make(chan struct{}), due: make(chan string, 8)}
	s.delete = sync.OnceFunc(func() { close(s.deleted) })
	mux := http.NewServeMux()
	mux.HandleFunc("POST /mcp", s.post)
	mux.HandleFunc("GET /mcp", s.resume)
	mux.HandleFunc("DELETE /mcp", func(http.ResponseWriter, *http.Request) { s.delete() })
	mux.HandleFunc("GET /sse", s.legacyStream)
	mux.HandleFunc("POST /messages", s.legacyPost)
	mux.HandleFunc("/moved", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+r.Host+"/mcp", http.StatusTemporaryRedirect)
	})
	guard(mux, s.post)
	listening := httptest.NewServer(mux)
	t.Cleanup(func() {
		close(s.shutdown)
		listening.Close()
	})
	return listening.URL
}

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name string
		Meta struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
}

func readMessage(r io.Reader) (m message) {
	body, _ := io.ReadAll(r)
	_ = json.Unmarshal(body, &m) // What is unreadable is accepted like a notification.
	return m
}

func (m message) answer() string {
	outcome := `"result":{"content":[{"type":"text","text":"done"}]}`
	switch m.Method {
	case "initialize":
		outcome = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"failing","version":"1"}}`
	case "server/discover":
		outcome = `"error":{"code":-32601,"message":"Method not found"}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, m.ID, outcome)
}

func (s *server) post(w http.ResponseWriter, r *http.Request) {
	m := readMessage(r.Body)
	switch {
	case m.Method == "":
		s.ponged <- struct{}{}
		w.WriteHeader(http.StatusAccepted)
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case m.Method == "tools/call" && m.Params.Name != "json":
		s.call(w, r, m)
	case m.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", sessionID)
		send(w, event(m.answer()))
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, m.answer())
	}
}

func (s *server) call(w http.ResponseWriter, r *http.Request, m message) {
	switch m.Params.Name {
	case "sse":
		send(w, event(m.answer()))
	case "gzip":
		w.Header().Set("Content-Encoding", "gzip")
		send(w, "")
		packer := gzip.NewWriter(w)
		fmt.Fprint(packer, event(m.answer()))
		_ = packer.Close()
	case "eof":
		send(w, "")
	case "reset":
		// The reply to the ping shows that the client is reading the stream.
		send(w, event(`{"jsonrpc":"2.0","id":"are-you-there","method":"ping"}`))
		s.wait(r, s.ponged)
		drop(w, true)
	case "no-headers":
		drop(w, false)
	case "silence":
		send(w, "")
		s.wait(r, nil)
	case "unterminated":
		send(w, "data: "+m.answer()+"\n")
		s.wait(r, nil)
	case "halves":
		send(w, "data: "+m.answer()+"\n")
		time.Sleep(20 * time.Millisecond)
		send(w, "\n")
	case "busy":
		// The progress is the client's cue to interrupt the call.
		send(w, event(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1}}`, m.Params.Meta.ProgressToken)))
		s.wait(r, nil)
	case "resume":
		s.due <- "id: 2\n" + event(m.answer())
		send(w, "id: 1\nretry: 10\ndata: \n\n")
	}
}

func (s *server) wait(r *http.Request, cue <-chan struct{}) {
	select {
	case <-cue:
	case <-s.deleted:
	case <-s.shutdown:
	case <-r.Context().Done():
	}
}

func (s *server) resume(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Last-Event-ID") != "1" {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	send(w, <-s.due)
}

func (s *server) legacyStream(w http.ResponseWriter, r *http.Request) {
	send(w, "event: endpoint\ndata: http://"+r.Host+"/messages?sessionId="+sessionID+"\n\n")
	for {
		select {
		case text := <-s.due:
			send(w, text)
		case <-s.deleted:
			return
		case <-r.Context().Done():
			return
		case <-s.shutdown:
			return
		}
	}
}

func (s *server) legacyPost(w http.ResponseWriter, r *http.Request) {
	m := readMessage(r.Body)
	w.WriteHeader(http.StatusAccepted)
	switch {
	case m.Params.Name == "eof":
		s.delete()
	case m.ID != nil:
		s.due <- event(m.answer())
	}
}

func event(data string) string { return "event: message\ndata: " + data + "\n\n" }

func send(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, text)
	_ = http.NewResponseController(w).Flush()
}

// drop closes the connection, with an RST if reset is set.
func drop(w http.ResponseWriter, reset bool) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(err)
	}
	if reset {
		_ = conn.(*net.TCPConn).SetLinger(0)
	}
	conn.Close()
}
