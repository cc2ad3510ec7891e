package rules_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"mcpaudit/analyze"
	"mcpaudit/har"
	"mcpaudit/rules"
)

// From an io.Reader to findings.
func Example() {
	file, err := os.Open("../testdata/fixtures/sse-eof/ts-sdk1.mitm-stream.har")
	if err != nil {
		log.Fatal(err)
	}
	var evidence analyze.Evidence
	source, err := har.Read(file, har.Options{}, evidence.Add)
	file.Close()
	if err != nil {
		log.Fatal(err)
	}
	for request := range evidence.Requests(&source) {
		if v := rules.Judge(request, rules.Options{}); v.Class != rules.ClassOK {
			wasted, _ := request.WastedWait()
			fmt.Println(request.Method, request.ID.Text(), v.Class, v.Cause, v.Confidence, wasted.Round(time.Millisecond))
		}
	}
	// Output: tools/call 3 #2739 leg-lost proven 956ms
}
