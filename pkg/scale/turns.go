package scale

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// turns lines up one replica's requests for a role, first come first served. Safety does not
// depend on it. It keeps them from making each other retry until one starves.
type turns struct {
	mu    sync.Mutex
	lines map[types.NamespacedName]*line
}

type line struct {
	front  chan struct{}
	length int
}

// errBusy means that a role's line is full.
var errBusy = errors.New("too many requests are waiting for it")

// IsBusy reports whether a request was turned away because of all the others for its role.
func IsBusy(err error) bool { return errors.Is(err, errBusy) }

// wait joins a role's line, unless most are in it already, and returns at its front.
func (t *turns) wait(ctx context.Context, role types.NamespacedName, most int) (done func(), err error) {
	t.mu.Lock()
	if t.lines == nil {
		t.lines = map[types.NamespacedName]*line{}
	}
	l := t.lines[role]
	if l == nil {
		l = &line{front: make(chan struct{}, 1)}
		t.lines[role] = l
	}
	if l.length >= most {
		t.mu.Unlock()
		return nil, errBusy
	}
	l.length++
	t.mu.Unlock()

	leave := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		l.length--
		if l.length == 0 {
			delete(t.lines, role)
		}
	}
	select {
	case l.front <- struct{}{}:
		return func() { <-l.front; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, fmt.Errorf("%w: %w", errBusy, ctx.Err())
	}
}
