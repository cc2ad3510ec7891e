package live

import (
	"fmt"
	"net/http"
)

const accessToken = "live-test-access-token"

// guard serves next on /guarded to clients with a token, and is the authorization server too.
func guard(mux *http.ServeMux, next http.HandlerFunc) {
	document := func(format string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, format, "http://"+r.Host, accessToken)
		}
	}
	mux.Handle("GET /.well-known/oauth-protected-resource/guarded", document(`{"resource":"%[1]s/guarded","authorization_servers":["%[1]s"]}`))
	mux.Handle("GET /.well-known/oauth-authorization-server", document(`{"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize",`+
		`"token_endpoint":"%[1]s/token","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`))
	mux.Handle("POST /token", document(`{"access_token":%[2]q,"token_type":"Bearer"}`))
	mux.HandleFunc("POST /guarded", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+accessToken {
			next(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/.well-known/oauth-protected-resource/guarded"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
}
