package live

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth/extauth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// job is one tool call on a new connection. examples/e2e/drive.ts takes the same.
type job struct {
	URL  string `json:"url"`
	Tool string `json:"tool"`
	// Interrupt is what the client does at the first progress: delete, cancel or close.
	Interrupt string `json:"interrupt"`
	TimeoutMS int    `json:"timeoutMs"`
}

// closable is an HTTP transport whose legs can all be closed at once, as when
// its process exits. The SDK's own Close waits for the calls in flight.
type closable struct {
	http.Transport
	open context.Context
	// cancelled is closed when a cancellation has been delivered.
	cancelled chan struct{}
}

func (c *closable) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := c.open.Err(); err != nil {
		return nil, err
	}
	if r.GetBody != nil {
		if body, err := r.GetBody(); err == nil && readMessage(body).Method == "notifications/cancelled" {
			defer close(c.cancelled)
		}
	}
	ctx, cancel := context.WithCancel(r.Context())
	context.AfterFunc(c.open, cancel)
	return c.Transport.RoundTrip(r.WithContext(ctx))
}

// callWithGo runs a job with the Go SDK, and returns what the caller saw. The
// forward proxy may be nil.
func callWithGo(t testing.TB, j job, proxy *url.URL) string {
	open, closeLegs := context.WithCancel(t.Context())
	defer closeLegs()
	legs := &closable{open: open, cancelled: make(chan struct{})}
	legs.Proxy = http.ProxyURL(proxy)
	defer legs.CloseIdleConnections()
	web := &http.Client{Transport: legs}

	calling, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupts := map[string]func(){"cancel": cancel, "close": closeLegs, "delete": func() { deleteSession(t, web, j.URL) }}
	client := mcp.NewClient(&mcp.Implementation{Name: "live", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { interrupts[j.Interrupt]() },
	})
	session, err := client.Connect(t.Context(), transportFor(j.URL, web), nil)
	if err != nil {
		return "cannot connect: " + err.Error()
	}
	defer session.Close()

	calling, stop := context.WithTimeout(calling, time.Duration(j.TimeoutMS)*time.Millisecond)
	defer stop()
	result, err := session.CallTool(calling, &mcp.CallToolParams{Name: j.Tool, Meta: mcp.Meta{"progressToken": "call"}})
	if calling.Err() != nil {
		// The SDK sends it in the background, and would drop it on Close.
		<-legs.cancelled
	}
	// A recorder that counts whole milliseconds has to see the closing DELETE come later.
	time.Sleep(20 * time.Millisecond)
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func transportFor(endpoint string, web *http.Client) mcp.Transport {
	if strings.HasSuffix(endpoint, "/sse") {
		return &mcp.SSEClientTransport{Endpoint: endpoint, HTTPClient: web}
	}
	credentials := &oauthex.ClientCredentials{ClientID: "live", ClientSecretAuth: &oauthex.ClientSecretAuth{ClientSecret: "made-up"}}
	oauth, err := extauth.NewClientCredentialsHandler(&extauth.ClientCredentialsHandlerConfig{Credentials: credentials, HTTPClient: web})
	if err != nil {
		panic(err)
	}
	return &mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: web, OAuthHandler: oauth}
}

func deleteSession(t testing.TB, web *http.Client, endpoint string) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodDelete, endpoint, nil)
	request.Header.Set("Mcp-Session-Id", sessionID)
	if response, err := web.Do(request); err == nil {
		response.Body.Close()
	}
}
