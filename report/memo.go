package report

import "sync"

// maxRemembered bounds the memory of a scan in which every value differs.
const maxRemembered = 4096

// remembering returns a function that works out once what thousands of requests repeat.
// It is safe for concurrent use if work is.
func remembering[In comparable, Out any](work func(In) Out) func(In) Out {
	var mu sync.Mutex
	results := map[In]Out{}
	return func(in In) Out {
		mu.Lock()
		result, known := results[in]
		mu.Unlock()
		if known {
			return result
		}
		result = work(in)
		mu.Lock()
		defer mu.Unlock()
		if len(results) == maxRemembered {
			clear(results)
		}
		results[in] = result
		return result
	}
}
