package logs

type pieces struct{}

func (f *file) unwrap(*line) bool { return false }
func (f *file) flushPieces()      {}
