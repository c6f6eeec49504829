package kinds

import (
	"context"

	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

var (
	search   = schema.GroupKind{Group: "example.com", Kind: "Search"}
	searches = schema.GroupResource{Group: "example.com", Resource: "searches"}
)

// server has the kind Search in one version, with one object.
type server struct {
	mu sync.Mutex
	// version is "" while the kind is not installed.
	version string
	// refusal fails Find, and down every call.
	refusal, down error
	revision      string
	stream        *watch.RaceFreeFakeWatcher
}

// change also ends the watch.
func (s *server) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if edit(); s.stream != nil {
		s.stream.Stop()
	}
}

func (s *server) Find(context.Context, Key) (State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down != nil {
		return State{}, s.down
	} else if s.version == "" {
		return State{}, discover.NotInstalledError{Kind: search}
	}
	return State{Kind: workloads.Conventional(search.WithVersion(s.version), searches.Resource), Uses: &workloads.Uses{}}, s.refusal
}

func (*server) AwaitChange(ctx context.Context, _ State) { <-ctx.Done() }

func (s *server) ListWatch(kind *workloads.Kind, _ Purpose) (*toolscache.ListWatch, runtime.Object) {
	object := func() *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		obj.SetName("logs")
		obj.SetResourceVersion(s.revision)
		return obj
	}
	failure := func() error {
		if s.down == nil && (s.version != kind.Version || s.refusal != nil) {
			return apierrors.NewNotFound(searches, "")
		}
		return s.down
	}
	return &toolscache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			return &unstructured.UnstructuredList{Object: object().Object, Items: []unstructured.Unstructured{*object()}}, failure()
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.stream = watch.NewRaceFreeFake()
			if options.SendInitialEvents != nil {
				end := object()
				end.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
				s.stream.Add(object())
				s.stream.Action(watch.Bookmark, end)
			}
			return s.stream, failure()
		},
	}, &unstructured.Unstructured{}
}

func following(t *testing.T, s *server, test func(t *testing.T, ws *Watches, ensure func() *Watch)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		ws := New(ctx, s, func() {})
		ensure := func() *Watch {
			return ws.Ensure(Key{Kind: search.WithVersion("")}, func() Consumer {
				return Consumer{Handler: toolscache.ResourceEventHandlerFuncs{}, Transform: func(_ *workloads.Kind, obj runtime.Object) (any, error) { return obj, nil }}
			})
		}
		ensure()
		time.Sleep(time.Hour)
		test(t, ws, ensure)
		cancel()
		time.Sleep(time.Minute)
	})
}

func TestAResourceIsFoundAbsentOrUnknown(t *testing.T) {
	for name, tt := range map[string]struct {
		change   func(*server)
		resource string
		want     string
	}{
		"nothing changes":               {func(*server) {}, "searches", "v1"},
		"its version moves":             {func(s *server) { s.version = "v2" }, "searches", "v2"},
		"it is no longer permitted":     {func(s *server) { s.refusal = bounds.UnavailableError("no") }, "searches", "unknown"},
		"which says nothing of another": {func(s *server) { s.refusal = bounds.UnavailableError("no") }, "lakes", "absent"},
		"nor does one that has gone":    {func(s *server) { s.version = "" }, "lakes", "absent"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &server{version: "v1", revision: "1"}
			following(t, s, func(t *testing.T, ws *Watches, ensure func() *Watch) {
				// Nobody has asked about the kind for an hour, and nobody does for another.
				s.change(func() { tt.change(s) })
				time.Sleep(time.Hour)
				kind, err := ws.Resource(t.Context(), schema.GroupResource{Group: search.Group, Resource: tt.resource}, func() []*Watch { return []*Watch{ensure()} })
				got := "absent"
				if err != nil {
					got = "unknown"
				} else if kind != nil {
					got = kind.Version
				}
				if got != tt.want {
					t.Errorf("got %s (%v), want %s", got, err, tt.want)
				}
			})
		})
	}
}

// kube-apiserver accepts a watch from a version that it has yet to reach, and sends nothing until it has.
func TestAnOutageEndsWithAList(t *testing.T) {
	s := &server{version: "v1", revision: "9"}
	following(t, s, func(t *testing.T, _ *Watches, ensure func() *Watch) {
		s.change(func() { s.down = syscall.ECONNREFUSED })
		time.Sleep(5 * time.Second)
		if !ensure().Await(t.Context()).Behind {
			t.Error("a broken watch is not behind")
		}
		s.change(func() { s.down, s.revision = nil, "4" })
		time.Sleep(2 * time.Minute)
		state := ensure().Await(t.Context())
		if got := state.Store.List()[0].(*unstructured.Unstructured).GetResourceVersion(); got != "4" || state.Behind {
			t.Errorf("the cache has version %s, and Behind is %t", got, state.Behind)
		}
	})
}
