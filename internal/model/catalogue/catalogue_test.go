package catalogue_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/plimsoll-io/plimsoll/artifacts"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/catalogue"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/lint"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func entries(t *testing.T) []catalogue.Entry {
	all, err := artifacts.Catalogue()
	must(t, err)
	return all
}

func TestEveryEntry(t *testing.T) {
	entryOf := map[string]string{}
	for _, entry := range entries(t) {
		for _, template := range entry.Templates {
			if other, taken := entryOf[template.Name]; taken {
				t.Errorf("%s and %s both have a template %s", other, entry.Name, template.Name)
			}
			entryOf[template.Name] = entry.Name
		}
		t.Run(entry.Name, func(t *testing.T) {
			f, w := readFixture(t, entry)
			t.Run("templates", func(t *testing.T) { checkTemplates(t, w) })
			t.Run("roles", func(t *testing.T) { checkRoles(t, f, w) })
			t.Run("install and upgrade", func(t *testing.T) { checkInstallAndUpgrade(t, w) })
			t.Run("other entries", func(t *testing.T) { checkOtherEntries(t, w) })
			t.Run("general entries", func(t *testing.T) { checkGeneralEntries(t, w) })
			checkWrites(t, f, w)
		})
	}
}

func checkTemplates(t *testing.T, w world) {
	linter := &lint.Linter{Namespace: namespace}
	for i, template := range w.entry.Templates {
		data, err := json.Marshal(w.entry.Objects(catalogue.Options{}, false)[i])
		must(t, err)
		must(t, linter.Read(template.Name, bytes.NewReader(data)))
		role := template.Spec.Role
		if role.Stopped || role.Emergency != nil || role.OutOfBounds != "" {
			t.Errorf("%s would change a count by itself", template.Name)
		}
		if role.Enforcement != "" || role.DirectWrites != "" || role.Removal == plimsoll.RemovalConfirmed || template.Spec.NamespaceSelector != nil {
			t.Errorf("%s sets what the chart's value products decides", template.Name)
		}
		if role.Explanation == "" {
			t.Errorf("%s has no explanation", template.Name)
		}
		if kind := workloads.KindOf(role.Workloads); w.kind(t, kind.Kind).Group != kind.Group {
			t.Errorf("the entry's kinds lack %s", kind)
		}
	}
	report, err := linter.Finish(t.Context(), lint.Cluster{Snapshot: &snapshot.Snapshot{}})
	must(t, err)
	for _, problem := range report.Problems {
		t.Errorf("%s: %s %s", problem.Object, problem.Field, problem.Message)
	}
}

// checkRoles shows that installations are told apart, that look-alikes are in no role, and that no
// installation of the fixture would raise an alert.
func checkRoles(t *testing.T, f fixture, w world) {
	s := w.snapshot(t)
	got, installations := map[string][]string{}, map[string]int{}
	for _, object := range s.Inventory.AllRoles() {
		role, err := s.Checker().Resolver.Role(t.Context(), object)
		must(t, err)
		if breaches := planner.Breaches(role.Role); len(role.Problems)+len(breaches) > 0 {
			t.Errorf("role %s: %v %v", object.Name, role.Problems, breaches)
		}
		if len(role.Members) > 0 {
			instance, _ := templates.GeneratedFor(object)
			got[object.Name] = slices.Sorted(slices.Values(workloads.Names(role.Members)))
			installations[instance.Template]++
		}
	}
	if diff := cmp.Diff(f.Roles, got); diff != "" {
		t.Errorf("roles (-want +got):\n%s", diff)
	}
	most := 0
	for _, template := range w.entry.Templates {
		if most = max(most, installations[template.Name]); installations[template.Name] == 0 {
			t.Errorf("nothing in the fixture gets a role from %s", template.Name)
		}
	}
	if most < 2 {
		t.Error("the fixture needs two installations")
	}
}

func checkInstallAndUpgrade(t *testing.T, w world) {
	for i, obj := range w.objects {
		earlier := world{entry: w.entry, objects: w.objects[:i], hpas: w.hpas}
		if v := earlier.judge(t, nil, obj, write{}); v.Action != bounds.Pass {
			t.Errorf("creating %s: %s", obj.GetName(), v.Message())
		}
		upgrade := edit{fields: fields{Labels: map[string]any{"app.kubernetes.io/version": "next"}, Spec: map[string]any{"minReadySeconds": 1}}}
		if v := w.judge(t, obj, upgrade.on(t, obj), write{}); v.Action != bounds.Pass {
			t.Errorf("upgrading %s: %s", obj.GetName(), v.Message())
		}
	}
}

// checkOtherEntries uses each fixture as a look-alike for all the other entries.
func checkOtherEntries(t *testing.T, w world) {
	kinds, own := w.entry.Kinds, w.entry.Name
	for _, w.entry = range entries(t) {
		if w.entry.Name == own || w.entry.IsGeneral() {
			continue
		}
		w.entry.Kinds = slices.Concat(kinds, w.entry.Kinds)
		s := w.snapshot(t)
		for _, object := range s.Inventory.AllRoles() {
			role, err := s.Checker().Resolver.Role(t.Context(), object)
			if must(t, err); len(role.Members) > 0 {
				t.Errorf("%s claims %v", w.entry.Name, workloads.Names(role.Members))
			}
		}
	}
}

// checkGeneralEntries shows that they leave an entry's groups to it.
func checkGeneralEntries(t *testing.T, w world) {
	s, own := w.snapshot(t), w.entry.Name
	for _, w.entry = range entries(t) {
		for i := 0; w.entry.IsGeneral() && w.entry.Name != own && i < len(w.objects); i++ {
			for _, held := range s.Inventory.Named(namespace, w.objects[i].GetName()) {
				for _, role := range w.pending(s, held) {
					s.Inventory.PutRole(role)
				}
			}
		}
	}
	for _, workload := range s.Inventory.All(namespace) {
		view, err := s.Checker().Resolver.ViewOf(t.Context(), workload)
		if must(t, err); len(view.Roles) > 1 && slices.ContainsFunc(view.Roles, func(r *bounds.Role) bool { return r.Object.Spec.Workloads.Fallback }) {
			t.Errorf("%s is in the roles %s and %s", workload.Name, view.Roles[0].Name, view.Roles[1].Name)
		}
	}
}

func checkWrites(t *testing.T, f fixture, w world) {
	refusals := 0
	for _, write := range f.Writes {
		if write.Refused != "" {
			refusals++
		}
		t.Run(write.Why, func(t *testing.T) {
			w := w.after(t, write.Given)
			before := w.get(t, write.To)
			after := write.on(t, before)
			if cmp.Equal(before.Object["spec"], after.Object["spec"]) && write.Labels == nil {
				t.Fatal("the write changes nothing")
			}
			switch v := w.judge(t, before, after, write); {
			case v.Action == bounds.Pass && write.Refused != "":
				t.Errorf("it passed, want a refusal with %q", write.Refused)
			case v.Action != bounds.Pass && write.Refused == "":
				t.Errorf("it must pass, got: %s", v.Message())
			case v.Action != bounds.Pass && (v.Action < bounds.Clamp || !strings.Contains(v.Message(), write.Refused)):
				t.Errorf("want a refusal with %q, got: %s", write.Refused, v.Message())
			}
		})
	}
	if refusals == 0 || refusals == len(f.Writes) {
		t.Error("the fixture needs a write that passes, and one that is refused")
	}
}

func TestABadEntryIsNamedWithItsField(t *testing.T) {
	const good = "product: p\ninstaller: i\nversion: v\nrefuses: r\nranAgainst: manifests\ntemplates: [{name: t}]\n"
	for want, entry := range map[string]string{
		"version: Required value": strings.Replace(good, "version: v\n", "", 1),
		"ranAgainst: Unsupported": strings.Replace(good, "manifests", "hope", 1),
		"kinds[0].use":            good + "kinds: [{use: Count}]",
		`unknown field "flor"`:    strings.Replace(good, "name: t", "spec: {role: {flor: 1}}", 1),
	} {
		_, err := catalogue.Load(fstest.MapFS{"x.yaml": {Data: []byte(entry)}})
		if err == nil || !strings.Contains(err.Error(), "x.yaml") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want x.yaml and %s", err, want)
		}
	}
}
