// Package homeview places rows: it finds the homes, follows each row's head through links,
// and knows guarded folders by identity, so that a row holds however its folder is reached.
//
// A [Placer] makes a [Placement], which carries the compiled tables together with their
// home views. A [Spot] is one path in a placement, as spelled and as viewed.
package homeview
