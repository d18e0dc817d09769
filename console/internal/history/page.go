package history

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const (
	defaultPageSize = 100
	// MaxPageSize is the most items that a request may ask for.
	MaxPageSize = 1000
	// pageBytes keeps a page under the 4 MiB that gRPC clients accept by default.
	pageBytes = 2 << 20
)

// position is an item's place in its list; a page token holds one.
type position [2]int64

func (p position) token() string {
	data, _ := binary.Append(nil, binary.BigEndian, p) // an array of numbers always encodes
	return base64.RawURLEncoding.EncodeToString(data)
}

// PagedRequest asks for one page of a list.
type PagedRequest interface {
	// GetPageSize is 0 for the default.
	GetPageSize() int32
	// GetPageToken is empty for the first page.
	GetPageToken() string
}

// PageSize returns how many items a request asks for. Its error is a gRPC status.
func PageSize(req PagedRequest) (int32, error) {
	size := cmp.Or(req.GetPageSize(), defaultPageSize)
	if size < 0 || size > MaxPageSize {
		return 0, status.Errorf(codes.InvalidArgument, "page_size is %d; use 1 to %d", size, MaxPageSize)
	}
	return size, nil
}

// page takes items that are offered in order, until it is full.
type page struct {
	size int
	// last is the position of the last item, on this page or the one before.
	last position
	more bool

	items, bytes int
}

// newPage starts after the request's token, or else after first.
func newPage(req PagedRequest, first position) (*page, error) {
	size, err := PageSize(req)
	if err != nil {
		return nil, err
	}
	p := &page{size: int(size), last: first}
	if token := req.GetPageToken(); token != "" {
		data, err := base64.RawURLEncoding.DecodeString(token)
		if err == nil {
			_, err = binary.Decode(data, binary.BigEndian, &p.last)
		}
		if err != nil || p.last.token() != token {
			return nil, status.Error(codes.InvalidArgument, "page_token is not a next_page_token of this list; leave it out to start at the first page")
		}
	}
	return p, nil
}

// takes reports whether an item is on the page.
func (p *page) takes(at position, item proto.Message) bool {
	if p.more = p.more || p.items == p.size || p.bytes >= pageBytes; p.more {
		return false
	}
	p.items++
	p.bytes += proto.Size(item)
	p.last = at
	return true
}

func (p *page) nextToken() string {
	if !p.more {
		return ""
	}
	return p.last.token()
}

var errJobWithoutApp = status.Error(codes.InvalidArgument, "job is set without app; name the job's app too")
