package othervcs

import "google.golang.org/protobuf/encoding/protowire"

// The state of jujutsu's work tree is a protocol buffer with a message for each file.
const (
	fileField protowire.Number = 2
	pathField protowire.Number = 1
)

func jujutsuTracked(read Reader) (paths []string, err error) {
	state, err := read(".jj/working_copy/tree_state")
	if err != nil {
		return nil, err
	}
	err = eachField(state, fileField, func(file []byte) error {
		return eachField(file, pathField, func(path []byte) error {
			paths = append(paths, string(path))
			return nil
		})
	})
	return paths, err
}

// eachField calls found with each value that a message has for a field of bytes.
func eachField(message []byte, field protowire.Number, found func([]byte) error) error {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if number == field && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tag:])
			if err := found(value); err != nil {
				return err
			}
		}
		message = message[size:]
	}
	return nil
}
