package logs

// roster holds the servers or processes of one log by name. The zero value is empty.
type roster[T any] struct {
	named map[string]*T
	// all has them in the order in which they first appeared.
	all []*T
}

// get returns the one of that name, which start makes if there is none.
func (r *roster[T]) get(name string, start func() *T) *T {
	if known := r.named[name]; known != nil {
		return known
	}
	if r.named == nil {
		r.named = map[string]*T{}
	}
	made := start()
	r.named[name], r.all = made, append(r.all, made)
	return made
}
