package access

import "context"

// Role is what a token is for.
type Role string

const (
	// Anyone is the role of a caller with no valid token.
	Anyone Role = ""
	// Executor may send logs, and nothing else.
	Executor Role = "executor"
	// Viewer may read everything but the payloads of delayed tasks.
	Viewer Role = "viewer"
	// Operator may read and change everything.
	Operator Role = "operator"
)

// covers reports whether r may do what needs the given role.
func (r Role) covers(need Role) bool {
	return need == Anyone || r == need || r == Operator && need == Viewer
}

// caller is who made a request. The zero value is anonymous.
type caller struct {
	token   Token
	address string
	// csrf is set if, and only if, the caller was known by a cookie.
	csrf string
}

type callerKey struct{}

func (c caller) into(ctx context.Context) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

// Caller returns the name of the token behind a request or RPC, whether it may
// change things, and the IP address that it came from.
func Caller(ctx context.Context) (name string, operator bool, address string) {
	c := callerOf(ctx)
	return c.token.Name, c.token.Role == Operator, c.address
}
