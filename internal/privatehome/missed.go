package privatehome

// NoteSought is for a private name that a program looks up, and that the host has. program is asked only the first time.
func (s *Store) NoteSought(path string, program func() string) {
	if _, noted := s.sought.Load(path); !noted {
		s.sought.Store(path, program())
	}
}

// Missed returns those of such names that the store does not have by now, each with the program that first looked.
func (s *Store) Missed() map[string]string {
	missed := map[string]string{}
	for path, program := range s.sought.Range {
		if !s.Has(path.(string)) {
			missed[path.(string)] = program.(string)
		}
	}
	return missed
}
