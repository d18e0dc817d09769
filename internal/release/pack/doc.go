// Pack builds the release archives and their checksums in dist/. `make dist`
// runs it at the root of the checkout:
//
//	pack [-version V] [-quick] OS/ARCH...
//
// The same source and the same release of Go give the same bytes on any host.
// That is why Go writes the archives, and not the host's tar and zip.
package main
