package bounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// This file finds the groups in an operator's resource.

// PathField and nameField are the Source of the unknown bounds that a bad entry puts on the sum.
const (
	PathField = "spec.workloads.counts.path"
	nameField = "spec.workloads.counts.name"
)

// maxEntries is how many counts one object may hold for a role.
const maxEntries = 500

// PathError says that a role's counts.path does not parse, or is not in its kind's schema.
type PathError struct{ UnavailableError }

func (e PathError) Unwrap() error { return e.UnavailableError }

// CheckPath returns a PathError, or nil. schema may be nil.
func CheckPath(spec *plimsoll.Counts, schema *workloads.Schema) error {
	counts, err := workloads.ParseCounts(spec)
	if err == nil {
		err = counts.Check(schema)
	}
	if err != nil {
		return PathError{UnavailableError(err.Error())}
	}
	return nil
}

// addCounts adds the groups of one object.
func (e *evaluation) addCounts(ctx context.Context, w *workloads.Workload) error {
	older, err := e.groupsOfOlderRoles(ctx, w)
	if err != nil {
		return err
	}
	entries := w.Entries(e.counts)
	if e.proposes(w) {
		// w has its earlier count put back, and with it whatever held that.
		entries = e.proposal.After.Entries(e.counts)
	}
	if len(entries) > maxEntries {
		e.doubtSum(PathField, w.Name, fmt.Errorf("it has %d entries; the limit is %d", len(entries), maxEntries))
		entries = entries[:maxEntries]
	}
	for _, entry := range entries {
		g := &workloads.Group{Replicas: entry.Replicas, Holder: w, Entry: &entry}
		if e.proposes(w) {
			g.Replicas = e.countBefore(entry)
		}
		nameErr := e.name(ctx, g)
		if kind := e.role.Object.Spec.Workloads.Counts.RunBy; kind != "" && nameErr == nil {
			g.RunBy = workloads.Key{Kind: schema.GroupKind{Group: appsv1.GroupName, Kind: kind}, Namespace: w.Namespace, Name: g.Name}
			if g.Runner, err = e.workloadRunning(ctx, g.RunBy); err != nil {
				return err
			}
		}
		g.OwnName = g.Name
		agreeOnName(g, older)
		if e.role.Group(g.Name) != nil {
			nameErr = cmp.Or(nameErr, fmt.Errorf("gives %s the name of another group", g.Field()))
			nameByPath(g)
		}
		e.addGroup(ctx, g)
		if nameErr != nil && entry.Problem == "" && e.role.Group(g.Name) != nil {
			e.doubtSum(nameField, "", nameErr)
		}
	}
	if e.proposes(w) {
		e.keepDropped(w)
	}
	return nil
}

// name gives a group the name that its role has for it.
func (e *evaluation) name(ctx context.Context, g *workloads.Group) (err error) {
	g.Name, err = expression.GroupName(&e.role.Object.Spec, g, e.ofGroup(ctx, g))
	if err == nil && len(content.IsDNS1123Subdomain(g.Name)) > 0 {
		err = errors.New("gives no valid name: it must be lower-case letters, digits, hyphens and dots")
	}
	if err != nil {
		nameByPath(g)
		return fmt.Errorf("for %s of %s, it %w", g.Field(), g.Holder.Name, err)
	}
	return nil
}

// nameByPath gives a group a name that no other can have. It is still bounded, and has no Scaler.
// The name has no index in it, so that it stays when a list is reordered.
func nameByPath(g *workloads.Group) {
	c := g.Entry.Counts
	path := slices.DeleteFunc(slices.Concat(c.Above, []string{g.Key()}, c.Below), func(part string) bool { return part == "" })
	g.Name, g.Nameless = g.Holder.Name+"/"+text.Truncate(text.Line(strings.Join(path, ".")), 600), true
}

// workloadRunning finds the workload that runs a count. Only step rules need it as it is this instant.
func (e *evaluation) workloadRunning(ctx context.Context, key workloads.Key) (*workloads.Workload, error) {
	if spec := e.role.Object.Spec; spec.ScaleDown == nil && spec.ScaleUp == nil {
		return e.Source.Recent(ctx, key)
	}
	return e.Source.Workload(ctx, key)
}

// olderGroups holds the first group for each field of one object, and the names of them all.
type olderGroups struct {
	byField map[string]*workloads.Group
	names   sets.Set[string]
}

// groupsOfOlderRoles gives the groups that older roles have in an object. A role without counts comes first
// whatever its age, since it has no choice of name.
func (e *evaluation) groupsOfOlderRoles(ctx context.Context, w *workloads.Workload) (olderGroups, error) {
	older := olderGroups{byField: map[string]*workloads.Group{}, names: sets.New[string]()}
	roles, err := e.Source.RolesSelecting(ctx, w)
	if err != nil {
		return older, err
	}
	roles = slices.SortedFunc(slices.Values(roles), byAge)
	for _, object := range roles {
		if byAge(object, e.role.Object) >= 0 {
			break
		}
		role, err := e.Role(ctx, object)
		if err != nil {
			return older, err
		}
		for _, g := range role.GroupsIn(w) {
			// A group that is being dropped has the place that its entry had before.
			if role.dropped.Has(g.Name) {
				g = g.In(w)
			}
			if g != nil {
				older.byField[g.Field()] = cmp.Or(older.byField[g.Field()], g)
				older.names.Insert(g.Name)
			}
		}
	}
	return older, nil
}

func byAge(a, b *plimsoll.ScalingRole) int {
	age := func(role *plimsoll.ScalingRole) int64 {
		switch {
		case role.Spec.Workloads.Counts == nil:
			return 0
		case role.CreationTimestamp.IsZero():
			return math.MaxInt64
		}
		return role.CreationTimestamp.Unix()
	}
	return cmp.Or(cmp.Compare(age(a), age(b)), cmp.Compare(a.Name, b.Name))
}

// agreeOnName makes a name mean one field among all the roles of an object. Roles compose by name,
// so otherwise a role could give a field a Scaler that the other roles' bounds never meet.
func agreeOnName(g *workloads.Group, older olderGroups) {
	if len(older.names) == 0 {
		return
	} else if same := older.byField[g.Field()]; same != nil {
		g.Name, g.Nameless = same.Name, same.Nameless
	} else if older.names.Has(g.Name) {
		nameByPath(g)
	}
}

// countBefore is the count that an entry has before the write that is being judged. A new one has 0.
func (e *evaluation) countBefore(entry workloads.Entry) int32 {
	if before := (&workloads.Group{Entry: &entry}).In(e.proposal.Before); before != nil {
		return before.Replicas
	}
	return 0
}

// keepDropped adds the groups that the write removes, renames or takes out of the match. Each takes
// a step to 0, which its own bounds do not prevent.
func (e *evaluation) keepDropped(w *workloads.Workload) {
	stored := e.proposal.Stored.Role(e.role.Name)
	if stored == nil {
		return
	}
	e.role.dropped = sets.New[string]()
	for _, g := range stored.GroupsIn(w) {
		if e.role.Group(g.Name) == nil {
			e.role.dropped.Insert(g.Name)
			e.role.add(g, constraints.Group{Name: g.Name, Replicas: g.Replicas, Forbidden: stored.Groups[stored.index[g.Name]].Forbidden}, 0)
		}
	}
}
