// Package layered lays a directed acyclic graph out in columns, so that all
// edges run from left to right, few cross, and none passes behind a node.
//
// It follows Sugiyama's method: give each node a column, reserve a track in every
// column that an edge passes, order each column, and then straighten the edges.
// The same graph always gets the same drawing.
package layered
