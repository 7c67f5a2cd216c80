package rulesrc

import "github.com/denyfs/denyfs/tables"

// GuardsRules reports whether a row is one of those that keep the rule files and the hook from being changed.
func GuardsRules(row *tables.Row) bool { return row.Source == alwaysOn && row.Face == tables.Write }
