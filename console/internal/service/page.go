package service

import (
	"cmp"
	"encoding/base64"
	"encoding/json"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/console/internal/history"
)

var errBadToken = status.Error(codes.InvalidArgument, "page_token is not a next_page_token; leave it out to start at the first page")

// position is an item's place in its list. A page token holds the position of
// the page's last item, so items that come and go shift no other.
type position struct {
	Rank   int64  `json:"r,omitempty"`
	App    string `json:"a,omitempty"`
	Name   string `json:"n,omitempty"`
	Number uint64 `json:"i,omitempty"`
}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.Rank, q.Rank), cmp.Compare(p.App, q.App), cmp.Compare(p.Name, q.Name), cmp.Compare(p.Number, q.Number))
}

// pager picks one page from items that are offered in order.
type pager struct {
	total int32 // items offered

	room  int32
	after *position
	last  position
	more  bool
}

func newPager(req history.PagedRequest) (*pager, error) {
	size, err := history.PageSize(req)
	if err != nil {
		return nil, err
	}
	p := &pager{room: size}
	if token := req.GetPageToken(); token != "" {
		text, err := base64.RawURLEncoding.DecodeString(token)
		if err != nil || json.Unmarshal(text, &p.after) != nil {
			return nil, errBadToken
		}
	}
	return p, nil
}

// readPage starts a list of what the named app has, or all apps if the name is empty.
func (s *Service) readPage(req history.PagedRequest, app string) (page *pager, apps []appView, stale bool, err error) {
	if page, err = newPager(req); err == nil {
		apps, stale, err = s.read(app)
	}
	return page, apps, stale, err
}

// takes counts an item, and reports whether it is on the page.
func (p *pager) takes(at position) bool {
	p.total++
	switch {
	case p.after != nil && at.compare(*p.after) <= 0:
		return false
	case p.room == 0:
		p.more = true
		return false
	}
	p.room--
	p.last = at
	return true
}

func (p *pager) nextToken() string {
	if !p.more {
		return ""
	}
	return p.last.token()
}

func (p position) token() string {
	text, _ := json.Marshal(p) // strings and numbers always encode
	return base64.RawURLEncoding.EncodeToString(text)
}
