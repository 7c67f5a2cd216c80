package plan

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/host"
)

// The search for the person's links in a lent folder stops at these, so that a large one does not slow the start.
const (
	maxLinkDepth   = 3
	maxLinkFolders = 100
	maxLinkEntries = 1000
)

// addShared adds the caches and the login.
func (s *survey) addShared(agent *agents.Profile) {
	s.addTable(privateCaches...)
	s.addTable(downloads...)
	if agent != nil {
		s.addTable(s.rowsOf(agent, agent.Login, login)...)
	}
}

// addSessions shares the sessions of the working directory, the project root and the main work tree.
func (s *survey) addSessions(request Request) {
	agent := request.Agent
	if agent == nil || agent.Sessions == nil {
		return
	}
	for _, dir := range slices.Compact([]string{request.Dir, s.project, s.main}) {
		for _, word := range agent.Sessions(dir) { // These may hold spaces and stars.
			for _, path := range s.expand(s.moved(agent, word)) {
				if p, ok := s.findUnasked(path, writable, agent.Title+": this project's sessions"); ok {
					s.add(p)
				}
			}
		}
	}
}

// addPrivate adds what is private or lent. The system folders must be known, and every place that a command can write.
func (s *survey) addPrivate(agent *agents.Profile) {
	s.addTable(privateHolders...)
	s.addLent(lentPrograms...)
	if agent == nil {
		return
	}
	s.addTable(s.rowsOf(agent, agent.Folders, state)...)
	s.addTable(s.rowsOf(agent, agent.Databases, database)...)
	s.addLent(slices.Concat(
		s.rowsOf(agent, agent.Lent, lent), s.rowsOf(agent, agent.KeyFiles, lentKey), s.rowsOf(agent, agent.Settings, lentSettings),
		[]placeRow{{lent, "~/.agents", "skills that several agents read"}},
	)...)
	s.addInstructions()
	for _, entry := range agent.ProjectLent {
		for name := range strings.FieldsSeq(entry.Words) {
			path := filepath.Join(s.project, name)
			s.addCanonical(path, projectSettings, agent.Title+": "+entry.Reason)
			added := &s.places[len(s.places)-1]
			added.patterns = []pattern{{filepath.Dir(path), filepath.Base(path) + ".tmp", "", projectTemporary}}
		}
	}
}

// rowsOf makes a table of one of a profile's lists.
func (s *survey) rowsOf(agent *agents.Profile, entries agents.Entries, a *access) (rows []placeRow) {
	for _, entry := range entries {
		words := strings.Fields(entry.Words)
		for i, word := range words {
			words[i] = s.moved(agent, word)
		}
		rows = append(rows, placeRow{a, strings.Join(words, " "), agent.Title + ": " + entry.Reason})
	}
	return rows
}

// moved spells a profile's path from the variable that moves it, if that is set.
func (s *survey) moved(agent *agents.Profile, word string) string {
	for from, to := range agent.Moved {
		if host.Holds(from, word) && len(s.expand(to)) > 0 {
			return to + word[len(from):]
		}
	}
	return word
}

func (s *survey) addLent(rows ...placeRow) {
	for _, row := range rows {
		for _, path := range s.spellings(row) {
			if !strings.Contains(filepath.Base(path), "*") {
				s.lend(path, row.access, row.reason)
				continue
			}
			p, ok := s.findPattern(path, row.access, row.reason)
			if !ok {
				continue
			}
			s.add(p)
			for _, link := range linksIn(filepath.Dir(p.path), 1) {
				if slices.ContainsFunc(p.patterns, func(names pattern) bool { return names.holds(link) }) {
					s.lend(link, row.access, row.reason)
				}
			}
		}
	}
}

// lend adds a lent path, and what the person's links in it lead to.
func (s *survey) lend(path string, a *access, reason string) {
	p, ok := s.lendOne(path, a, reason)
	if !ok || a != lent || p.access == wayOnly || !p.stat.IsDir() {
		return
	}
	for _, link := range linksIn(p.path, maxLinkDepth) {
		if to, ok := s.locate(link); ok && to.exists() && !host.Holds(p.path, to.path) {
			s.lendOne(link, a, reason)
		}
	}
}

func (s *survey) lendOne(path string, a *access, reason string) (place, bool) {
	p, ok := s.findUnasked(path, a, reason)
	if !ok {
		if p.exists() && a != lentProgram {
			s.leaveOut(p, "a confined command could have made a link on the way to it; name where it leads in an allow row")
		}
		return p, false
	}
	// A save by rename replaces the link, or is made beside the file that it leads to.
	if i := slices.IndexFunc(p.links, func(l host.Link) bool { return filepath.Base(l.Path) == filepath.Base(path) }); i >= 0 {
		if link := p.links[i].Path; !host.Holds(s.project, link) {
			s.addCanonical(link, a, reason)
		}
	}
	switch {
	case p.access == wayOnly:
	case host.AnyHolds(s.paths(system), p.path) && !host.AnyHolds(s.homes, p.path) && len(p.links) > 0:
		p.access = settings // It is in a store such as Nix's, which stays native.
	case !p.stat.IsDir():
		folder, name := host.Split(p.path)
		p.patterns = []pattern{{folder, name + ".tmp", "", temporary}, {folder, "." + name + ".", "", temporary}, {folder, ".tmp", "", temporary}}
	}
	s.add(p)
	return p, true
}

// linksIn returns the links in a folder and, down to a depth, in its folders, the shallowest first.
func linksIn(top string, depth int) (links []string) {
	level, opened := []string{top}, 0
	for ; depth > 0; depth-- {
		var next []string
		for _, folder := range level[:min(len(level), maxLinkFolders-opened)] {
			opened++
			entries, _ := host.Machine.List(folder, maxLinkEntries) // One that cannot be listed has no links to follow.
			for _, entry := range entries {
				switch path := host.Join(folder, entry.Name()); {
				case entry.Type() == fs.ModeSymlink:
					links = append(links, path)
				case entry.IsDir() && entry.Name() != "node_modules" && entry.Name() != ".git":
					next = append(next, path)
				}
			}
		}
		level = next
	}
	return links
}

// addInstructions lends the instruction files in the folders from the project up to the home.
func (s *survey) addInstructions() {
	var names []string
	for _, agent := range agents.Profiles {
		names = append(names, agent.Instructions.All()...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for folder := filepath.Dir(s.project); s.ownHome != "" && host.Holds(s.ownHome, folder); folder = filepath.Dir(folder) {
		for _, name := range names {
			// The dot names in the home itself are the agents' state.
			if path := filepath.Join(folder, name); (folder != s.ownHome || name[0] != '.') && s.exists(path) {
				s.lend(path, lent, "instructions for the projects below")
			}
		}
	}
}
