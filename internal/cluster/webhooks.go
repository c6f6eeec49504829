package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
)

// rereadPause is the least time between two live reads. Anybody who reaches the port can ask for one.
const rereadPause = 100 * time.Millisecond

// Webhooks has the guard's two webhook configurations.
type Webhooks struct {
	caches               *Caches
	api                  client.Reader
	mutating, validating atomic.Pointer[webhooks.Config]
	// listChanged is when the mutating configuration last got another list.
	listChanged atomic.Pointer[time.Time]

	mu sync.Mutex
	// next is the live read that has yet to begin, and reading is held by one that has.
	next    *reread
	reading sync.Mutex
}

type reread struct {
	done chan struct{}
	err  error
}

func (w *Webhooks) watch(ctx context.Context) error {
	return errors.Join(watchConfig(ctx, w, &registration.MutatingWebhookConfiguration{}, &w.mutating),
		watchConfig(ctx, w, &registration.ValidatingWebhookConfiguration{}, &w.validating))
}

func watchConfig[T interface {
	comparable
	client.Object
}](ctx context.Context, w *Webhooks, kind T, known *atomic.Pointer[webhooks.Config]) error {
	return inform(ctx, w.caches, kind, func(before, after T) {
		var none T
		var config *webhooks.Config
		if cmp.Or(after, before).GetName() != webhooks.Name {
			return
		} else if after != none {
			config = webhooks.Read(after)
		}
		w.changed(known.Swap(config), config)
	})
}

func (w *Webhooks) changed(before, after *webhooks.Config) {
	if after != nil && after.Mutating && before.Digest() != after.Digest() {
		w.listChanged.Store(new(time.Now()))
	}
	if !webhooks.SameChart(before, after) {
		w.caches.everythingChanged()
	}
	w.caches.changes.Publish(Change{Webhooks: true, Routine: true})
}

// Installed returns the configurations. current is false if they may be far behind.
func (w *Webhooks) Installed() (installed webhooks.Installed, current bool) {
	_, current = w.caches.Objects()
	return webhooks.Installed{Mutating: w.mutating.Load(), Validating: w.validating.Load()}, current
}

// ClampsChanged is when this replica last saw the list of clamped objects change.
func (w *Webhooks) ClampsChanged() time.Time { return *cmp.Or(w.listChanged.Load(), &time.Time{}) }

// Reread makes Installed at least as new as this moment. Callers share the reads.
func (w *Webhooks) Reread(ctx context.Context) error {
	w.mu.Lock()
	if w.next == nil {
		w.next = &reread{done: make(chan struct{})}
		go w.reread(context.WithoutCancel(ctx), w.next)
	}
	r := w.next
	w.mu.Unlock()
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *Webhooks) reread(ctx context.Context, r *reread) {
	w.reading.Lock()
	defer w.reading.Unlock()
	w.mu.Lock()
	w.next = nil
	w.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	r.err = errors.Join(w.read(ctx, &registration.MutatingWebhookConfiguration{}, "MutatingWebhookConfiguration", &w.mutating),
		w.read(ctx, &registration.ValidatingWebhookConfiguration{}, "ValidatingWebhookConfiguration", &w.validating))
	close(r.done)
	time.Sleep(rereadPause)
}

// read asks for the metadata first, since a list may be a megabyte.
func (w *Webhooks) read(ctx context.Context, object client.Object, kind string, known *atomic.Pointer[webhooks.Config]) error {
	before, key := known.Load(), client.ObjectKey{Name: webhooks.Name}
	var meta metav1.PartialObjectMetadata
	meta.SetGroupVersionKind(registration.SchemeGroupVersion.WithKind(kind))
	err := w.api.Get(ctx, key, &meta)
	if err == nil && before != nil && before.ResourceVersion == meta.ResourceVersion {
		return nil
	} else if err == nil {
		err = w.api.Get(ctx, key, object)
	}
	var after *webhooks.Config
	if err == nil {
		object.SetManagedFields(nil)
		after = webhooks.Read(object)
	} else if !apierrors.IsNotFound(err) {
		return fmt.Errorf("reading the %s: %w", kind, err)
	}
	// What the watch has brought meanwhile may be newer.
	if before != after && known.CompareAndSwap(before, after) {
		w.changed(before, after)
	}
	return nil
}
