package catalog

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"mcpaudit/capture"
)

// Death is a line that a process, or its platform, writes as the process dies or is told to stop.
type Death struct {
	// Marker, Pattern, Sample and Source are as in an [Entry].
	Marker, Pattern, Sample, Source string
	// Trigger is what the line shows, if the process is a server.
	Trigger *capture.Trigger

	expression func() *regexp.Regexp
}

// What ends a server.
var (
	heapExhausted = &capture.Trigger{Kind: capture.TriggerOutOfMemory, What: "the server ran out of memory"}
	killedForSize = &capture.Trigger{Kind: capture.TriggerOutOfMemory, What: "the server was killed for using too much memory"}
	// Crashed is a server that died of an error of its own.
	Crashed    = &capture.Trigger{Kind: capture.TriggerServerExit, What: "the server crashed"}
	killed     = &capture.Trigger{Kind: capture.TriggerServerExit, What: "the server was killed"}
	exited     = &capture.Trigger{Kind: capture.TriggerServerExit, What: "the server's process exited"}
	toldToStop = &capture.Trigger{Kind: capture.TriggerServerRestart, What: "the server was shut down or replaced"}
)

// lineStart is the start of a line, or of what follows a prefix or opens a JSON string.
const lineStart = `(?:^|[:|\]"] ?|\dZ )`

// Where several fit a line, the first counts.
var deaths = []Death{
	{
		Trigger: heapExhausted, Source: "Node: a run of version 20",
		Sample: "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
		Marker: "out of memory", Pattern: `FATAL ERROR: .*(?:JavaScript heap|process) out of memory`,
	},
	{
		Trigger: heapExhausted, Source: "Go: runtime/mem_linux.go",
		Sample: "fatal error: runtime: out of memory",
		Marker: "out of memory", Pattern: `fatal error: (?:runtime: )?out of memory`,
	},
	{
		Trigger: heapExhausted, Source: "the JVM: OpenJDK 25's libjvm",
		Sample: "Terminating due to java.lang.OutOfMemoryError: Java heap space",
		Marker: "java.lang.OutOfMemoryError",
	},
	{
		Trigger: heapExhausted, Source: "CPython: a run of 3.11",
		Sample: "MemoryError",
		Marker: "MemoryError", Pattern: lineStart + `MemoryError\b`,
	},
	{
		Trigger: heapExhausted, Source: ".NET: public reports",
		Sample: "Unhandled exception. System.OutOfMemoryException: Exception of type 'System.OutOfMemoryException' was thrown.",
		Marker: "Unhandled exception. System.OutOfMemoryException",
	},
	{
		Trigger: heapExhausted, Source: "Rust: a run",
		Sample: "memory allocation of 8589934592 bytes failed",
		Marker: "memory allocation of ", Pattern: `memory allocation of \d+ bytes failed`,
	},
	{
		Trigger: killedForSize, Source: "Linux: the kernel's source",
		Sample: "Memory cgroup out of memory: Killed process 4321 (node) total-vm:1203456kB, anon-rss:262144kB",
		Marker: " of memory: Kill", Pattern: `[Oo]ut of memory: Kill(?:ed)? process \d+`,
	},
	{
		Trigger: killedForSize, Source: "Kubernetes: a container's status",
		Sample: "      Reason:       OOMKilled",
		Marker: "OOMKilled", Pattern: `OOMKilled(?:$|[^"=:]|"(?:$|[^:])|"?[:=] ?true)`,
	},
	{
		Trigger: killedForSize, Source: "systemd: libsystemd-core 252",
		Sample: "orders.service: Failed with result 'oom-kill'.",
		Marker: "result 'oom-kill'",
	},
	{
		Trigger: killedForSize, Source: "Cloud Run: public reports",
		Sample: "Memory limit of 512 MiB exceeded with 531 MiB used.",
		Marker: "Memory limit of ", Pattern: `Memory limit of \d+ ?\w+ exceeded`,
	},
	{
		Trigger: killedForSize, Source: "Amazon ECS: public reports",
		Sample: "OutOfMemoryError: Container killed due to memory usage",
		Marker: "Container killed due to memory usage",
	},
	{
		Trigger: killedForSize, Source: "Heroku: public reports",
		Sample: "Error R15 (Memory quota vastly exceeded)",
		Marker: "Memory quota vastly exceeded",
	},
	{
		// Node ends the report of an uncaught exception with its version.
		Trigger: Crashed, Source: "Node: a run of version 20",
		Sample: "Node.js v20.20.2",
		Marker: "Node.js v", Pattern: `(?:^|\| +|\]:? |stderr\)?\]?: |\dZ |":")Node\.js v\d+\.\d+\.\d+(?:\s*$|\\n|")`,
	},
	{
		Trigger: Crashed, Source: "Go: runtime/panic.go",
		Sample: "panic: runtime error: index out of range [3] with length 3",
		Marker: "panic: ", Pattern: `(?:^|\| +|\]:? |stderr: |\dZ |":")panic: `,
	},
	{
		Trigger: Crashed, Source: "Go: internal/runtime/maps/runtime.go",
		Sample:  "fatal error: concurrent map writes",
		Marker:  "fatal error: ",
		Pattern: `fatal error: (?:concurrent map|all goroutines|stack overflow|unexpected signal|sync: )`,
	},
	{
		Trigger: Crashed, Source: "CPython: a run of 3.11",
		Sample: "Fatal Python error: Segmentation fault",
		Marker: "Fatal Python error: ",
	},
	{
		// It passes through a server's handlers for exceptions, and ends its event loop.
		Trigger: exited, Source: "CPython: a run of 3.12",
		Sample: "SystemExit: 1",
		Marker: "SystemExit: ", Pattern: `^[ |]*SystemExit: [^0]`,
	},
	{
		// Other exceptions can be caught and logged, in the same words as those that end the process.
		Trigger: Crashed, Source: "CPython: a run of 3.11",
		Sample: "ModuleNotFoundError: No module named 'psycopg'",
		Marker: "ModuleNotFoundError: No module named",
	},
	{
		Trigger: Crashed, Source: "the JVM: java/lang/ThreadGroup.java",
		Sample: `Exception in thread "main" java.lang.IllegalStateException: no datasource`,
		Marker: "Exception in thread ", Pattern: `Exception in thread \\?"main\\?"`,
	},
	{
		Trigger: Crashed, Source: "the JVM: OpenJDK 25's libjvm",
		Sample: "# A fatal error has been detected by the Java Runtime Environment:",
		Marker: "A fatal error has been detected by the Java Runtime",
	},
	{
		Trigger: Crashed, Source: ".NET: public reports",
		Sample: "Unhandled exception. System.NullReferenceException: Object reference not set to an instance of an object.",
		Marker: "Unhandled exception. ", Pattern: `Unhandled exception\. [\w.]+Exception`,
	},
	{
		Trigger: Crashed, Source: "Rust: a run",
		Sample: "thread 'main' panicked at src/main.rs:4:5:",
		Marker: "thread 'main' ", Pattern: `thread 'main' (?:\(\d+\) )?panicked`,
	},
	{
		Trigger: Crashed, Source: "a shell: a run of bash",
		Sample: "start.sh: line 1: 17413 Aborted                 node server.mjs",
		Marker: "Aborted", Pattern: `\d Aborted {2}|^Aborted(?: \(core dumped\))?\s*$`,
	},
	{
		Trigger: Crashed, Source: "a shell: a run of bash",
		Sample: "Segmentation fault (core dumped)",
		Marker: "Segmentation fault",
	},
	{
		Trigger: killed, Source: "a shell: a run of bash",
		Sample: "start.sh: line 1: 12231 Killed                  node server.mjs",
		Marker: "Killed", Pattern: `(?:\d|\]\+) +Killed(?: {2}|\s*$)|` + lineStart + `Killed\s*$`,
	},
	{
		Trigger: killed, Source: "gunicorn: arbiter.py",
		Sample: "[ERROR] Worker (pid:41) was sent SIGKILL! Perhaps out of memory?",
		Marker: ") was sent SIG", Pattern: `\) was sent SIG(?:KILL|ABRT|SEGV)`,
	},
	{
		Trigger: killed, Source: "gunicorn: arbiter.py",
		Sample: "[CRITICAL] WORKER TIMEOUT (pid:41)",
		Marker: "WORKER TIMEOUT (pid",
	},
	{
		Trigger: toldToStop, Source: "systemd: libsystemd-core 252",
		Sample: "orders.service: Main process exited, code=killed, status=15/TERM",
		Marker: "status=15/TERM",
	},
	{
		Trigger: exited, Source: "systemd: libsystemd-core 252",
		Sample: "orders.service: Main process exited, code=exited, status=1/FAILURE",
		Marker: "Main process exited, code=",
	},
	{
		Trigger: toldToStop, Source: "docker compose: public reports",
		Sample: "orders-1 exited with code 143",
		Marker: " exited with code 143",
	},
	{
		Trigger: exited, Source: "docker compose: public reports",
		Sample: "orders-1 exited with code 137",
		Marker: " exited with code ", Pattern: `^[\w.-]+ exited with code [1-9]`,
	},
	{
		Trigger: exited, Source: "pm2: lib/God.js",
		Sample: "App [orders:0] exited with code [1] via signal [SIGINT]",
		Marker: "] exited with code [",
	},
	{
		// The words around it are the application's. One that only installs a handler is not stopping, nor is
		// one that reports on a child of its own, as in "Child exited: code=null, signal=SIGTERM".
		Trigger: toldToStop, Source: "an application's handler",
		Sample: "SIGTERM received, draining",
		Marker: "SIGTERM",
		Pattern: `(?i)SIGTERM\W+(?:signal\W+)?(?:received|caught|shutting|draining|closing|stopping|exiting)|` +
			`(?:received|receiving|got|caught|handling|due to|shutting down|stopping|draining|exiting)\b[^.]{0,24}SIGTERM|signal[^=\w.][^.]{0,23}SIGTERM|` +
			lineStart + `SIGTERM"?\W*$`,
	},
	{
		Trigger: toldToStop, Source: "a shell: a run of bash",
		Sample: "start.sh: line 1: 12231 Terminated              node server.mjs",
		Marker: "Terminated", Pattern: `\d Terminated {2}|^Terminated\s*$`,
	},
	{
		Trigger: toldToStop, Source: "uvicorn: server.py",
		Sample: "INFO:     Shutting down",
		Marker: "INFO:     Shutting down",
	},
	{
		Trigger: toldToStop, Source: "gunicorn: arbiter.py",
		Sample: "[INFO] Handling signal: term",
		Marker: "Handling signal: term",
	},
	{
		Trigger: toldToStop, Source: "Spring Boot: its source",
		Sample: "Commencing graceful shutdown. Waiting for active requests to complete",
		Marker: "Commencing graceful shutdown",
	},
	{
		Trigger: toldToStop, Source: "ASP.NET Core: its source",
		Sample: "      Application is shutting down...",
		Marker: "Application is shutting down...",
	},
	{
		Trigger: toldToStop, Source: "Kubernetes: a pod's events",
		Sample: "Normal  Killing  12s  kubelet  Stopping container orders",
		Marker: "Stopping container ", Pattern: `Killing.*Stopping container `,
	},
	{
		Trigger: toldToStop, Source: "Kubernetes: a pod's events",
		Sample: "Container orders failed liveness probe, will be restarted",
		Marker: "failed liveness probe, will be restarted",
	},
}

// Deaths returns every known line of a dying process. Callers must not change them.
var Deaths = sync.OnceValue(func() []*Death {
	var all []*Death
	for _, death := range deaths {
		pattern := cmp.Or(death.Pattern, regexp.QuoteMeta(death.Marker))
		death.expression = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
		all = append(all, &death)
	}
	return all
})

// DeathOf returns what one line says of the end of a server, or nil.
func DeathOf(line string) *capture.Trigger {
	for _, death := range Deaths() {
		if strings.Contains(line, death.Marker) && death.expression().MatchString(line) {
			return death.Trigger
		}
	}
	return nil
}
