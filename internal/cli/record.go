package cli

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"mcpaudit/internal/record"
	"mcpaudit/internal/version"
)

// recordCommand is a function, since it runs scan through the list of commands that it is in.
func recordCommand() command {
	return command{
		name: "record", args: "--upstream URL -o FILE.har [flags]",
		summary: "Record a client's traffic through a reverse proxy, and diagnose it on exit.",
		help: `Point the client at the URL that is printed, reproduce the hang, and press Ctrl-C.
If the recorder is killed, scan FILE.har.journal.

Examples:
  mcpaudit record --upstream https://tools.example.com/mcp -o incident.har
  mcpaudit record --upstream http://localhost:3000/sse --listen 127.0.0.1:8931 -o incident.har
`,
		setup: func(flags *pflag.FlagSet) runner {
			config := record.Config{Version: version.Number()}
			flags.StringVar(&config.Upstream, "upstream", "", "the MCP server's `URL`")
			flags.StringVarP(&config.Output, "output", "o", "", "the HAR `file` to write")
			flags.StringVar(&config.Listen, "listen", "127.0.0.1:0", "the `address` to listen on; port 0 is a free one")
			flags.BoolVar(&config.Force, "force", false, "replace an existing recording")
			flags.BoolVar(&config.Reveal, "reveal", false, "write credentials as they are, and show them in the report")
			return func(args []string, s Streams) (int, error) {
				if len(args) > 0 || config.Upstream == "" || config.Output == "" || config.Output == "-" {
					return exitUsage, errors.New("record needs --upstream URL and -o FILE.har, and takes no other arguments")
				}
				return runRecord(config, s)
			}
		},
	}
}

func runRecord(config record.Config, s Streams) (int, error) {
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// A closed terminal ends the recording too, unless it runs under nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		stops = append(stops, syscall.SIGHUP)
	}
	interrupted, release := signal.NotifyContext(context.Background(), stops...)
	defer release()
	// Otherwise a notice to a pipe that was closed would kill the proxy, and every leg with it.
	signal.Ignore(syscall.SIGPIPE)
	// Go's HTTP client logs the bytes of a response that nobody asked for.
	log.SetOutput(io.Discard)
	config.Notices = s.Err
	recorder, err := record.Start(config)
	if err != nil {
		return exitUsage, err
	}
	if recorder.Exposed() {
		s.warnf("other machines can use this proxy, over plain HTTP and with any credentials in --upstream")
	}
	s.warnf("point the client at %s", recorder.URL())
	s.warnf("recording to %s; press Ctrl-C to stop", config.Output)
	<-interrupted.Done()
	// Signals stay caught until the HAR is whole: npm and the like pass on a second Ctrl-C.
	path, err := recorder.Stop()
	release()
	if err != nil {
		s.warnf("%v; the evidence is in %s", err, path)
	}
	args := []string{"scan", "--", path}
	if config.Reveal {
		args = []string{"scan", "--reveal", "--", path}
	}
	status := Main(args, s)
	if err != nil {
		status = exitUnread
	}
	return status, nil
}
