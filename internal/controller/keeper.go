package controller

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/list"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
)

const (
	// keeperPeriod is how often keeper looks at what no change tells it of: the time, the CA, and templates that are gone.
	keeperPeriod = time.Second
	// maxWarmUp is how long a new leader keeps the stored list for the sake of roles that it cannot evaluate.
	maxWarmUp = time.Minute
	// kube-apiserver compiles a list each time that it is written. So keeper then rests for listRestFactor times as long
	// as making and writing it took, within these limits. What took longer has met a stall, and new groups must not wait for that again.
	listRestFactor           = 4
	minListRest, maxListRest = 200 * time.Millisecond, 2 * time.Second
)

// keeper writes Plimsoll's part of the webhook configurations, and puts back what somebody has changed of it.
type keeper struct {
	objects  *inventory.Inventory
	kinds    kindWatcher
	webhooks installation
	lists    *lists
	client   interface {
		Update(context.Context, client.Object, ...client.UpdateOption) error
	}
	changes interface{ Publish(cluster.Change) }
	clock   clock.Clock
	users   list.Users
	// ca gives the CA of the certificate that Plimsoll has issued, if it has.
	ca func() webhooks.CA

	first sync.Once
	sides [2]kept
}

// kept is keeper's state for one configuration.
type kept struct {
	began, restUntil time.Time
	secret           string
	secretEnds       time.Time
	// list is made of entries and of templates, and version is that of entries.
	list      *list.List
	entries   byRole
	templates []list.Entry
	version   int
	// settled is the latest version of the configuration that has had part, and digest is that of its list.
	settled, digest string
	part            webhooks.Part
	// chart has the webhooks that those of the list were made from.
	chart *webhooks.Config
}

func (c *keeper) Enqueue(change cluster.Change, after func(side, time.Duration)) {
	c.first.Do(func() {
		c.lists.onChange(func(s side) { after(s, 0) })
		change.Webhooks = true
	})
	if change.Webhooks {
		after(validating, 0)
	}
	if change.Webhooks || len(change.Templates) > 0 {
		after(mutating, 0)
	}
}

func (c *keeper) Reconcile(ctx context.Context, s side) (time.Duration, error) {
	k, now := &c.sides[s], c.clock.Now()
	if now.Before(k.restUntil) {
		return k.restUntil.Sub(now), nil
	} else if !now.Before(k.secretEnds) {
		k.secret, k.secretEnds = webhooks.NewSecret(), now.Add(webhooks.SecretLifetime)
	}
	c.makeList(ctx, s, k)
	installed, _ := c.webhooks.Installed()
	config := [2]*webhooks.Config{installed.Validating, installed.Mutating}[s]
	part := webhooks.Part{List: k.list, Secret: k.secret, CA: c.ca()}
	switch {
	case config == nil:
		c.note(s, func(w *written) {
			*w = written{entries: byRole{}, failure: "its webhook configuration has been deleted. Run helm upgrade."}
		})
		k.settled = ""
	case config.ResourceVersion == k.settled && webhooks.SameChart(k.chart, installed.Validating) &&
		part == k.part:
	default:
		k.chart = installed.Validating
		c.write(ctx, s, k, config, installed.Wanted(config, part, now), part, now)
	}
	if k.list == nil {
		return minListRest, nil
	}
	return keeperPeriod, nil
}

// makeList brings the list up to date. A new leader has none until it has evaluated every role, or it would take the others off.
func (c *keeper) makeList(ctx context.Context, s side, k *kept) {
	if k.began.IsZero() {
		k.began, k.version = c.clock.Now(), -1
	}
	if k.list == nil && c.clock.Since(k.began) < maxWarmUp && !c.lists.hasAll(c.objects.AllRoles()) {
		return
	}
	var templates []list.Entry
	if s == mutating {
		for _, t := range c.objects.Templates() {
			templates = append(templates, clamps(ctx, c.kinds, "", &t.Spec.Role, nil)...)
		}
	}
	if wanted, version := c.lists.since(s, k.version); wanted != nil {
		k.entries, k.version = wanted, version
	} else if reflect.DeepEqual(templates, k.templates) {
		return
	}
	all := append(slices.AppendSeq(make([][]list.Entry, 0, len(k.entries)+1), maps.Values(k.entries)), templates)
	k.templates, k.list = templates, new(list.Make(all, c.users, list.Capacity))
}

// write stores wanted in place of config, unless it is nil. The work on it began at start.
func (c *keeper) write(ctx context.Context, s side, k *kept, config *webhooks.Config, wanted webhooks.Object, part webhooks.Part, start time.Time) {
	stored, settled := config, k.settled
	if k.settled = ""; wanted != nil {
		err := c.client.Update(ctx, wanted)
		k.restUntil = c.clock.Now().Add(min(max(listRestFactor*c.clock.Since(start), minListRest), maxListRest))
		// The change that was missed brings keeper back.
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return
		} else if err != nil {
			k.restUntil = c.clock.Now().Add(keeperPeriod)
			failure := causeOf(err)
			klog.ErrorS(nil, "A webhook configuration could not be written", "mutating", s == mutating, "cause", failure)
			c.note(s, func(w *written) {
				if w.failure = failure; config.Digest() != k.digest {
					w.entries = byRole{}
				}
			})
			return
		}
		stored = webhooks.Read(wanted)
	}
	changed := stored.ResourceVersion != settled || part.List != k.part.List
	k.settled, k.digest, k.part = stored.ResourceVersion, stored.Digest(), part
	if changed && k.list != nil {
		c.note(s, func(w *written) { *w = written{entries: k.entries, leftOut: k.list.LeftOut} })
	}
}

// causeOf is for a role's status. The text of an invalid field would show other namespaces' groups, or the secret.
func causeOf(err error) string {
	cause := err.Error()
	if before, _, quotes := strings.Cut(cause, "Invalid value:"); quotes {
		cause = before + "Invalid value"
	}
	return text.Truncate(text.Line(webhooks.Redact(cause)), 500)
}

func (c *keeper) note(s side, edit func(*written)) {
	if roles := c.lists.note(s, edit); len(roles) > 0 {
		c.changes.Publish(cluster.Change{Guarded: roles, Routine: true})
	}
}
