package objects

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// An inflater reads one zlib stream after another. Its buffers are costly to make.
type inflater struct {
	input  *bufio.Reader
	stream io.ReadCloser
	// left is how much of the object is still to come.
	left int64
}

// Most objects are far smaller than a page, and what is read ahead is copied for nothing.
var inflaters = sync.Pool{New: func() any { return &inflater{input: bufio.NewReaderSize(nil, 1024)} }}

func newInflater() *inflater {
	z, _ := inflaters.Get().(*inflater)
	return z
}

func (z *inflater) release() {
	z.input.Reset(nil)
	inflaters.Put(z)
}

// start begins a stream that should give size bytes.
func (z *inflater) start(compressed io.Reader, size int64) (err error) {
	z.input.Reset(compressed)
	z.left = size
	if stream, ok := z.stream.(zlib.Resetter); ok {
		return damage(stream.Reset(z.input, nil))
	}
	stream, err := zlib.NewReader(z.input)
	if err == nil {
		z.stream = stream
	}
	return damage(err)
}

func (z *inflater) Read(p []byte) (int, error) {
	if z.left == 0 {
		return 0, io.EOF
	}
	n, err := z.stream.Read(p[:min(int64(len(p)), z.left)])
	if z.left -= int64(n); z.left == 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, damage(err)
}

// damage tells a fault of the stream from one of the disk.
func damage(err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); err == nil || ofDisk {
		return err
	}
	return corrupt("an object cannot be inflated (" + err.Error() + ")")
}
