package gitfiles

import "testing"

// The tables were written by git 2.56, with blocks of 256 bytes.
func TestReftableRef(t *testing.T) {
	for file, ids := range map[string]struct{ commit, tag string }{
		"sha1.ref": {"6b57a2b74a870ae5161241f6109622f61c57c603", "5deba0a5c0ddd71e05837c432bf62780484d8696"},
		"sha256.ref": {
			"efca3d8220bb81ab1e25fddc8c38ddea77baf97da3bb11e927537681d4e3c1c7",
			"46328e501626f44976d2b51324cb5097243b92581ad7f9e53eff2d4c6d6454f7",
		},
	} {
		for name, want := range map[string]string{
			"HEAD": "ref: refs/heads/main", "refs/heads/b10": ids.commit, "refs/heads/main": ids.commit, "refs/tags/v1": ids.tag, "refs/heads/b": "",
		} {
			if got, found, err := ReftableRef(read(t, "testdata", file), name); got != want || found != (want != "") || err != nil {
				t.Errorf("%s in %s: got %q, %v, %v; want %q", name, file, got, found, err, want)
			}
		}
	}
}

func FuzzReftableRef(f *testing.F) {
	f.Add(read(f, "testdata", "sha1.ref"))
	f.Add(read(f, "testdata", "sha256.ref"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if value, found, err := ReftableRef(data, "refs/tags/v1"); found && err != nil || !found && value != "" {
			t.Errorf("got %q, %v, %v", value, found, err)
		}
	})
}
