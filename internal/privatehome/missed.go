package privatehome

import "slices"

// NoteSought is for a private name that a program looks up, and that the host has.
func (s *Store) NoteSought(path string) { s.sought.LoadOrStore(path, true) }

// Missed returns, in order, those of such names that the store does not have by now.
func (s *Store) Missed() (paths []string) {
	for path := range s.sought.Range {
		if !s.Has(path.(string)) {
			paths = append(paths, path.(string))
		}
	}
	slices.Sort(paths)
	return paths
}
