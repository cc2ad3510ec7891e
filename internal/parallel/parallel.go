// Package parallel runs work on several goroutines and takes the results in the
// order in which the work was given, so that an output never depends on timing.
package parallel

// Queue runs tasks. Its methods are for one goroutine.
type Queue struct {
	// tasks goes to the workers, which keep the stacks that they have grown. It is nil for one job.
	tasks   chan func()
	pending chan chan func()
	drained chan struct{}
}

// lead is how many results for each job may wait behind a slow task. It bounds memory.
const lead = 8

// NewQueue returns a Queue that runs up to jobs tasks at once. With one job it
// starts no goroutine.
func NewQueue(jobs int) *Queue {
	if jobs <= 1 {
		return new(Queue)
	}
	q := &Queue{tasks: make(chan func()), pending: make(chan chan func(), lead*jobs), drained: make(chan struct{})}
	for range jobs {
		go func() {
			for task := range q.tasks {
				task()
			}
		}()
	}
	go func() {
		defer close(q.drained)
		for result := range q.pending {
			(<-result)()
		}
	}()
	return q
}

// Go runs task alongside others. The function that it returns is called after
// those of all earlier tasks, and never at the same time as another.
func (q *Queue) Go(task func() (finish func())) {
	if q.tasks == nil {
		task()()
		return
	}
	result := make(chan func(), 1)
	q.pending <- result
	q.tasks <- func() { result <- task() }
}

// Then calls finish in its turn, as for a task that is already done.
func (q *Queue) Then(finish func()) {
	if q.tasks == nil {
		finish()
		return
	}
	result := make(chan func(), 1)
	result <- finish
	q.pending <- result
}

// Wait returns when everything has finished. The Queue cannot be used again.
func (q *Queue) Wait() {
	if q.tasks != nil {
		close(q.tasks)
		close(q.pending)
		<-q.drained
	}
}
