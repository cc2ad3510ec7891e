package capture

// SDK is a client library. The zero value is unknown.
type SDK uint8

// The client libraries.
const (
	// TypeScript is a JavaScript client of unknown make and version.
	TypeScript SDK = iota + 1
	TypeScript1
	TypeScript2
	// Python is the Python SDK 1.x, or a Python client of unknown version.
	Python
	// Go is the official Go SDK.
	Go
	Python2
	// AnyGo is a Go client of unknown make, which is all that its User-Agent shows.
	AnyGo
	// MCPGo is mark3labs/mcp-go.
	MCPGo
	Java
	CSharp
	// Rust is rmcp, which Codex uses.
	Rust
	// AISDK is the MCP client of Vercel's AI SDK.
	AISDK
)

var sdkNames = []string{
	"", "javascript", "typescript-sdk 1.x", "typescript-sdk 2.x", "python-sdk", "go-sdk", "python-sdk 2.x", "go",
	"mcp-go", "java-sdk", "csharp-sdk", "rust-sdk", "ai-sdk",
}

// Habits are what a client library is known to do. False says only that it is not known to.
type Habits struct {
	// ClosesLegOnGiveUp: it closes the leg, and cancels in the same act.
	ClosesLegOnGiveUp bool
	// SilentGiveUp: it sends nothing when the caller gives up, and leaves the leg open.
	SilentGiveUp bool
	// AcceptsUnfinished: it takes an event without its blank line if the stream ends cleanly.
	AcceptsUnfinished bool
	// DropsIrregular: it drops what is marked [Irregular].
	DropsIrregular bool
	// SkipsSchema: it may take an answer that is marked [Misshapen], unless that is [Mistyped].
	SkipsSchema bool
	// RejectsResults are the [ResultDefects] over which it fails a call, and TakesResults those over which it does not.
	// Every SDK rejects an [UnfitResult].
	RejectsResults, TakesResults Flags
	// TakesNaN: its parser takes NaN and Infinity for numbers.
	TakesNaN bool
	// NeedsUnicode: it rejects a message with bytes that are no UTF-8, or with half of a surrogate pair.
	NeedsUnicode bool
	// StopsAtFirstResponse: it reads a POST's stream only up to a response, whatever the id of that is.
	StopsAtFirstResponse bool
	// FailsOnStray: it may fail its whole connection over an event that is no message.
	FailsOnStray bool
	// KeepsIDType: it does not take "3" for 3.
	KeepsIDType bool
	// OpensStreamEarly: it opens the standalone GET without waiting for the 202 of notifications/initialized.
	OpensStreamEarly bool
	// FallsBackOnAnyError: it sends initialize whatever its server/discover has failed with.
	FallsBackOnAnyError bool
	// HasNoTimeout: unless its caller brings a signal, it waits for ever.
	HasNoTimeout bool
	// LogsAfterPost: it logs a request once the POST has returned, which can be after the answer.
	LogsAfterPost bool
	// FailsOnLostLeg: it fails a call at once when its leg ends unanswered.
	FailsOnLostLeg bool
	// OnLostLeg is a sentence on that, with the versions on which it was found.
	OnLostLeg string
}

const (
	// takenByGo follows from its structs, in which null fits any field and none is required.
	takenByGo        = ResultDefects &^ UnfitResult
	rejectedByPython = LackingResult | UntypedResult | BareStructure
)

var habits = [...]Habits{
	TypeScript: {DropsIrregular: true, RejectsResults: ResultDefects},
	TypeScript1: {
		DropsIrregular: true, RejectsResults: ResultDefects,
		OnLostLeg: "The TypeScript SDK waits out its timeout once the stream is lost " +
			"(measured on 1.26.0, 1.29.0, 1.30.0 and 1.32.3).",
	},
	TypeScript2: {
		DropsIrregular: true, RejectsResults: ResultDefects,
		OnLostLeg: "The TypeScript client waits out its timeout once the stream is lost " +
			"(measured on 2.0.0 and 2.6.0).",
	},
	Python: {
		SilentGiveUp: true, NeedsUnicode: true, StopsAtFirstResponse: true, OpensStreamEarly: true,
		FallsBackOnAnyError: true, TakesNaN: true, RejectsResults: rejectedByPython, TakesResults: LooseResult,
		OnLostLeg: "If this client is the Python SDK, it waits out its timeout once the stream is lost " +
			"(measured on 1.28.1).",
	},
	Python2: {
		ClosesLegOnGiveUp: true, FailsOnLostLeg: true, NeedsUnicode: true, FallsBackOnAnyError: true,
		TakesNaN: true, RejectsResults: rejectedByPython,
		OnLostLeg: "The Python SDK 2.x fails the call as soon as the stream is lost " +
			"(read in the source of 2.0.0).",
	},
	Go: {
		ClosesLegOnGiveUp: true, AcceptsUnfinished: true, LogsAfterPost: true, FailsOnLostLeg: true, SkipsSchema: true,
		FailsOnStray: true, KeepsIDType: true, FallsBackOnAnyError: true, TakesResults: takenByGo,
		OnLostLeg: "If this client is the Go SDK, it fails the call as soon as the stream is lost " +
			"(measured on 1.9.1).",
	},
	AnyGo: {
		ClosesLegOnGiveUp: true, AcceptsUnfinished: true, FailsOnLostLeg: true, SkipsSchema: true,
		FailsOnStray: true, KeepsIDType: true, FallsBackOnAnyError: true, TakesResults: takenByGo,
		OnLostLeg: "The Go SDK and mcp-go both fail the call as soon as the stream is lost " +
			"(measured on 1.9.1 and 1.10.0).",
	},
	MCPGo: {
		ClosesLegOnGiveUp: true, FailsOnLostLeg: true, SkipsSchema: true, TakesResults: takenByGo,
		OnLostLeg: "mcp-go fails the call as soon as the stream is lost (measured on 1.10.0).",
	},
	Rust: {
		ClosesLegOnGiveUp: true, FailsOnLostLeg: true,
		OnLostLeg: "The Rust SDK fails the call as soon as the stream is lost (measured in Codex 0.177.3).",
	},
	AISDK: {
		DropsIrregular: true, HasNoTimeout: true, RejectsResults: LackingResult, TakesResults: UntypedResult | BareStructure,
		OnLostLeg: "The AI SDK's client goes on waiting once the stream is lost " +
			"(measured on @ai-sdk/mcp 1.0.102).",
	},
}

// Habits returns what the library is known to do.
func (s SDK) Habits() Habits {
	if int(s) >= len(habits) {
		return Habits{}
	}
	return habits[s]
}
