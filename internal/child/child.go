// Package child runs the commands that record and replay are given.
package child

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// URLVariable and URLPlaceholder are how a client learns the URL to use.
const (
	URLVariable    = "MCP_URL"
	URLPlaceholder = "{url}"
)

// grace is how long a client has to end by itself after it was told to.
const grace = 3 * time.Second

// Client is a command to run against a URL.
type Client struct {
	Args     []string
	URL      string
	In       io.Reader
	Out, Err io.Writer
	// Limit is how long it may run; 0 is no limit.
	Limit time.Duration
	// Signals are passed on to it. The first request to end starts the time that it has to end.
	Signals <-chan os.Signal
	// BeforeStopping is called before it is stopped from outside, so that its
	// end is not taken for its own doing.
	BeforeStopping func()
}

// Outcome is how a client ended.
type Outcome struct {
	State *os.ProcessState
	// TimedOut says that it ran past its limit, and Interrupted that it got a signal.
	TimedOut, Interrupted bool
}

// ByItself reports whether the client chose when to end.
func (o Outcome) ByItself() bool { return !o.TimedOut && !o.Interrupted }

// Run runs the client to its end, and then ends all that it has started. An
// error says that it could not be started.
func (c Client) Run() (Outcome, error) {
	args := make([]string, len(c.Args))
	for i, arg := range c.Args {
		args[i] = strings.ReplaceAll(arg, URLPlaceholder, c.URL)
	}
	cmd := exec.Command(args[0], args[1:]...) //nolint:gosec // It is the user's own command.
	cmd.Env = append(os.Environ(), URLVariable+"="+c.URL)
	cmd.Stdin = c.In
	cmd.Stdout, cmd.Stderr = c.Out, c.Err
	// What it leaves running may hold its output open.
	cmd.WaitDelay = 100 * time.Millisecond
	family, err := startFamily(cmd)
	if err != nil {
		return Outcome{}, StartError("client", args[0], err)
	}
	defer family.end()
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // Its state says how it ended.
		close(exited)
	}()
	outcome := c.supervise(family, exited)
	outcome.State = cmd.ProcessState
	outcome.Interrupted = outcome.Interrupted || (!outcome.TimedOut && wasInterrupted(outcome.State))
	return outcome, nil
}

func (c Client) supervise(family *family, exited <-chan struct{}) (outcome Outcome) {
	var limit, killAt <-chan time.Time
	if c.Limit > 0 {
		limit = time.After(c.Limit)
	}
	stop := func(with os.Signal) {
		if killAt == nil {
			c.BeforeStopping()
			killAt = time.After(grace)
		}
		limit = nil
		family.signal(with)
	}
	for {
		select {
		case <-exited:
			return outcome
		case received := <-c.Signals:
			if !AsksToStop(received) {
				family.signal(received)
				continue
			}
			outcome.Interrupted = true
			stop(received)
		case <-limit:
			outcome.TimedOut = true
			stop(syscall.SIGTERM)
		case <-killAt:
			family.signal(os.Kill)
		}
	}
}

// StartError words the failure to start a client or a server.
func StartError(role, name string, err error) error {
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, exec.ErrNotFound) && strings.Contains(name, "="):
		// The value is often a key, so it is not repeated.
		return fmt.Errorf("cannot start the %s: its command starts with a variable; put env before that", role)
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("cannot start the %s: there is no %q on the PATH", role, name)
	case errors.As(err, &pathErr):
		err = pathErr.Err
	}
	return fmt.Errorf("cannot start the %s %q: %w", role, name, err)
}
