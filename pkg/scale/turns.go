package scale

import (
	"context"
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

func (t *turns) wait(ctx context.Context, role types.NamespacedName) (done func(), err error) {
	t.mu.Lock()
	if t.lines == nil {
		t.lines = map[types.NamespacedName]*line{}
	}
	l := t.lines[role]
	if l == nil {
		l = &line{front: make(chan struct{}, 1)}
		t.lines[role] = l
	}
	l.length++
	t.mu.Unlock()

	leave := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if l.length--; l.length == 0 {
			delete(t.lines, role)
		}
	}
	select {
	case l.front <- struct{}{}:
		return func() { <-l.front; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}
