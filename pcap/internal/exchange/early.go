package exchange

// A server can refuse a request by its head, while the body is on its way: httpx sends that in a packet of its own.
// Only the body says which call it was, so what the server does in between waits for it.

// maxEarlyBytes is more than any refusal has.
const maxEarlyBytes = 64 << 10

// EarlyReply is what a server has done while a request's body is outstanding. The zero value is empty.
type EarlyReply struct {
	steps []func()
	size  int
}

// Hold keeps a step that takes so many bytes.
func (r *EarlyReply) Hold(size int, step func()) {
	r.steps = append(r.steps, step)
	r.size += size
}

// IsFull reports whether it is too long to be a refusal.
func (r *EarlyReply) IsFull() bool { return r.size > maxEarlyBytes }

// Release goes through all steps that are held.
func (r *EarlyReply) Release() {
	steps := r.steps
	*r = EarlyReply{}
	for _, step := range steps {
		step()
	}
}
