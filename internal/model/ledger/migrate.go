package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// notesAnnotation is where a ledger without a format may keep a part of its state, as JSON.
const notesAnnotation = "internal.plimsoll.io/notes"

type notes struct {
	Direct []struct {
		DirectWrite
		Group    string `json:"group"`
		Replicas int32  `json:"replicas"`
	} `json:"direct"`
	Stopping []string         `json:"stopping"`
	Contests []Contest        `json:"contests"`
	Counts   map[string]int32 `json:"counts"`
	LastDown metav1.MicroTime `json:"lastDown"`
	LastUp   metav1.MicroTime `json:"lastUp"`
	Spent    []Spent          `json:"spent"`
}

// UnmarshalJSON reads a ledger of any release into today's fields. Notes that cannot be read stay in
// their annotation, since an error would fail the list of all ledgers: see Unreadable.
func (l *Ledger) UnmarshalJSON(data []byte) error {
	type plain Ledger
	*l = Ledger{}
	if err := json.Unmarshal(data, (*plain)(l)); err != nil {
		return err
	}
	var n notes
	if value, ok := l.Annotations[notesAnnotation]; ok && json.Unmarshal([]byte(value), &n) == nil {
		delete(l.Annotations, notesAnnotation)
		l.takeNotes(n)
	}
	for i := range l.Earlier {
		switch e := &l.Earlier[i]; {
		case e.Phase != "":
		case e.Stop == "":
			e.Phase = Running
		case slices.Contains(n.Stopping, e.Name):
			e.Phase, e.Holder = Stopping, l.holderAmongOwners(e.Name)
		default:
			e.Phase, e.Holder = Due, l.holderAmongOwners(e.Name)
		}
	}
	return nil
}

func (l *Ledger) takeNotes(n notes) {
	for _, d := range n.Direct {
		// The notes have one entry for each count of a write.
		same := find(l.Direct, func(w *DirectWrite) bool {
			_, taken := w.Counts[d.Group]
			return !taken && w.Holder == d.Holder && w.ResourceVersion == d.ResourceVersion && w.Until.Equal(&d.Until)
		})
		if same != nil {
			same.Counts[d.Group] = d.Replicas
			continue
		}
		d.Counts = map[string]int32{d.Group: d.Replicas}
		l.Direct = append(l.Direct, d.DirectWrite)
	}
	for _, name := range slices.Sorted(maps.Keys(n.Counts)) {
		l.Seen = append(l.Seen, Seen{Name: name, Replicas: n.Counts[name]})
	}
	l.Contests, l.Spent = append(l.Contests, n.Contests...), append(l.Spent, n.Spent...)
	l.LastDown, l.LastUp = cmp.Or(n.LastDown, l.LastDown), cmp.Or(n.LastUp, l.LastUp)
}

// holderAmongOwners finds a stopped group's object. Beside the role, such objects own a ledger without a format.
func (l *Ledger) holderAmongOwners(group string) (holder Holder) {
	for _, owner := range l.OwnerReferences {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
		// A count in an operator's resource need not have the resource's name.
		if owner.Controller == nil && (owner.Name == group || holder == Holder{} && workloads.Builtin(kind) == nil) {
			holder = Holder{APIGroup: kind.Group, Kind: kind.Kind, Name: owner.Name}
		}
	}
	return holder
}

// Unreadable says which part of the ledger is not known, and the way out. It is nil if all is.
func (b *Book) Unreadable() error {
	if _, left := b.stored.Annotations[notesAnnotation]; !left {
		return nil
	}
	return fmt.Errorf("its annotation %s is not the JSON that Plimsoll wrote. A cluster admin can correct it, "+
		"or give up the spent confirmations and step times in it with: kubectl annotate -n %s ledger/%s %[1]s-",
		notesAnnotation, b.role.Namespace, b.role.Name)
}
