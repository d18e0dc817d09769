// Package docs holds the manual to the code. Its tests read every Markdown file
// of the repository, compile and load the samples, follow the links, and compare
// each reference with what the product really has, in both directions.
package docs
