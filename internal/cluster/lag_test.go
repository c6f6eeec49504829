package cluster

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func TestLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lag Lag
		ctx := t.Context()
		defer time.Sleep(beat)
		running, pause := context.WithCancel(ctx)
		go lag.notePauses(running)
		var events *watch.FakeWatcher
		source := lag.follow(&toolscache.ListWatch{WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
			events = watch.NewFake()
			return events, nil
		}}, &plimsoll.ScalingRole{})
		open := func(options metav1.ListOptions) watch.Interface {
			w, err := source.WatchWithContext(ctx, options)
			if err != nil {
				t.Fatal(err)
			}
			return w
		}
		after := func(wait time.Duration, want bool, when string) {
			t.Helper()
			if time.Sleep(wait); lag.Current() != want {
				t.Errorf("Current() is %t %s", !want, when)
			}
		}

		w := open(metav1.ListOptions{SendInitialEvents: new(true)})
		after(time.Minute, false, "while the first list lasts")
		events.Action(watch.Bookmark, &plimsoll.ScalingRole{})
		<-w.ResultChan()
		after(kinds.MaxCatchUp, true, "after the list")

		w.Stop()
		after(time.Millisecond, false, "without a watch")
		w = open(metav1.ListOptions{})
		after(time.Millisecond, true, "after a watch was renewed at once")

		w.Stop()
		time.Sleep(time.Minute)
		defer open(metav1.ListOptions{}).Stop()
		after(kinds.MaxCatchUp/2, false, "just after a long break")
		after(kinds.MaxCatchUp/2, true, "a second after a long break")

		pause()
		after(time.Minute, false, "on waking from a pause")
		resumed, end := context.WithCancel(ctx)
		defer end()
		go lag.notePauses(resumed)
		after(kinds.MaxCatchUp/2, false, "just after a pause")
		after(kinds.MaxCatchUp/2, true, "a second after a pause")
	})
}
