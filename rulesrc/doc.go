// Package rulesrc reads the rule sources of a project and publishes the newest tables.
//
// [Open] finds the sources and reads each once. A judge, or [Rules.Watch], then has them followed, under three laws:
//
//   - What a change takes away is in force at once. What it lets through waits until
//     the source has stayed the same for a second, so that saving a file opens no gap.
//   - A source that fails stops allowing, and goes on denying and asking as it last did.
//   - [Rules.Current] never answers with rows that are known to be out of date.
//
// Rules that are not in files come in through a [Store].
package rulesrc
