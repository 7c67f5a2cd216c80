package tables

import "testing"

func TestOneNameRowsPassOverGitsNames(t *testing.T) {
	compiled := mustCompile(t, parseAll(t, "Read({t*,*.ref,*.list,reftable,index,info,worktrees,*.pack,*.pem})"))
	expect(t, compiled, Read, Allow, ".git/reftable/tables.list", ".git/reftable/0x000000000001-0x000000000002-9a0b1c2d.ref",
		".git/worktrees/try/reftable/0x000000000001-0x000000000001-9a0b1c2d.temp.aB3dE9", ".git/modules/a/b/index",
		".git/objects/tmp_objdir-incoming-aB3dE9/pack/tmp_pack_aB3dE9", ".git/objects/pack/.tmp-12-pack-ab.pack", ".git/refs/tags/v1")
	expect(t, compiled, Read, Deny, "reftable/a", ".git/objects/pack/a.pem", ".git/reftable/a.pem", ".git/rebase-merge/a.pem",
		".git/info/a.pem", ".git/modules/info/HEAD", ".git/modules/a/index/HEAD", ".git/tmp_notes")
}
