package tables

import (
	"slices"
	"testing"
)

func rowFrom(t *testing.T, effect Effect, rule string, from Origin) Row {
	t.Helper()
	from.File = effect.String()
	row, err := Parse(effect, rule, from)
	if err != nil {
		t.Fatal(err)
	}
	return row
}

func TestWhichDenyAMaskReplaces(t *testing.T) {
	user, project := Origin{}, Origin{InProject: true}
	for _, c := range []struct {
		deny      Origin
		byUser    bool
		byProject bool
	}{
		{deny: user}, {deny: project}, {deny: Origin{Kind: Policy}},
		{Origin{Kind: ForTools}, true, false}, {Origin{Kind: ForSandbox}, true, false},
		{Origin{Kind: ForTools, InProject: true}, true, true},
	} {
		for from, replaces := range map[Origin]bool{user: c.byUser, project: c.byProject} {
			rows := []Row{rowFrom(t, Deny, "Read(/conf/**)", c.deny), rowFrom(t, Mask, "Read(/conf/a.json)", from)}
			for range 2 {
				slices.Reverse(rows)
				compiled := mustCompile(t, rows)
				m, open := matchAt(compiled, Read, "conf/a.json"), matchAt(compiled, Read, "conf/").Deny == nil
				if (m.Deny.Effect == Mask) != replaces || (m.Replaced != nil) != replaces || open != replaces {
					t.Errorf("a deny from %+v and a mask from %+v give %+v; the folder is open: %v", c.deny, from, m.Deny, open)
				}
				expect(t, compiled, Write, Deny, "conf/a.json", "conf/")
				expect(t, compiled, Read, Deny, "conf/b.json")
			}
		}
	}
}

func TestWhatAMaskCovers(t *testing.T) {
	rows, err := Builtin(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range []string{"Read(.env)", "Read(*.json)", "Read(!package.json)", "Read(/node_modules/own/.env)", "Read(/conf)"} {
		rows = append(rows, rowFrom(t, Mask, rule, Origin{InProject: true}))
	}
	compiled := mustCompile(t, rows)
	for _, face := range []Face{Read, Write} {
		expect(t, compiled, face, Deny, ".env", "api/.env", "vendor/a.json", "node_modules/own/.env", "conf/a/b")
		expect(t, compiled, face, Allow, "package.json", "node_modules/psl/.env", "conf/", "conf/a/", "~/a.json")
	}
	if m := matchAt(compiled, Read, "~/.docker/config.json"); m.Deny.Group != GroupCredentials {
		t.Errorf("a project's mask holds in the home: %+v", m.Deny)
	}
}
