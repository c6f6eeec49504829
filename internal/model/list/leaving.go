package list

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// maxLeaves bounds the CEL for the edits that may take a group out of its roles. Past it, anyEdit stands for them.
const maxLeaves = 8 << 10

// anyEdit leaves the annotations out, so that a confirmation can always be written.
const anyEdit = "object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels || " +
	"object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences"

// leaving gives a test for each field by which an edit can take a group out of a role, if the role could refuse that.
// Leaving is a removal. A count in an operator's resource that no longer matches, or gets another name, also takes a step to 0.
func leaving(spec *plimsoll.ScalingRoleSpec, kind *workloads.Kind) (tests []string) {
	w, confirmed := spec.Workloads, spec.Removal == plimsoll.RemovalConfirmed
	var paths [][]string
	if confirmed || w.Counts != nil {
		paths = slices.Clone(expression.MembershipReads(spec))
	}
	if confirmed && w.Ignorable {
		paths = append(paths, label(plimsoll.IgnoreLabel))
	}
	if confirmed && w.Selector != nil {
		for key := range w.Selector.MatchLabels {
			paths = append(paths, label(key))
		}
		for _, requirement := range w.Selector.MatchExpressions {
			paths = append(paths, label(requirement.Key))
		}
	}
	for _, path := range paths {
		if test := changes(path, w, kind); test != "" {
			// Every role of a template has the same.
			workloads.Share(&test)
			tests = append(tests, test)
		}
	}
	return union(tests, nil)
}

func label(key string) []string { return []string{"workload", "metadata", "labels", key} }

// changes gives the test of whether an edit changes what an expression reads at a path, or "" if it cannot.
func changes(path []string, w plimsoll.Workloads, kind *workloads.Kind) string {
	variable, fields, count := path[0], path[1:], kind.ReplicasPath
	if w.Counts != nil {
		counts, err := workloads.ParseCounts(w.Counts)
		if err != nil {
			return ""
		}
		if count = slices.Concat(counts.Above, counts.Below); variable == "entry" {
			fields = slices.Concat(counts.Below[:len(counts.Below)-1], fields)
			if len(counts.Above) > 0 && !slices.Equal(fields, counts.Below) {
				return differs(func(object string) string { return ofEachItem(object, counts, fields) })
			}
			variable, fields = "workload", slices.Concat(counts.Above, fields)
		}
	}
	switch {
	case variable == "owner" && w.Owner != nil && w.Owner.NameFromLabel != "":
		fields = label(w.Owner.NameFromLabel)[1:]
	case variable == "owner" && w.Owner != nil:
		return ""
	case variable == "owner" && w.Counts == nil:
		fields = []string{"metadata", "ownerReferences"}
	case variable != "owner" && variable != "workload":
		return ""
	}
	// Expressions see the count as it was before the write.
	if slices.Equal(fields, count) || slices.Contains(unchanging, strings.Join(fields, ".")) || len(fields) > 0 && fields[0] == "status" {
		return ""
	} else if len(fields) == 0 || slices.Equal(fields, []string{"metadata"}) {
		return anyEdit
	}
	if len(fields) == 3 && fields[0] == "metadata" && (fields[1] == "labels" || fields[1] == "annotations") {
		return differs(func(object string) string { return object + ".metadata.?" + fields[1] + "[?" + quote(fields[2]) + "]" })
	}
	return differs(func(object string) string { return at(object, fields...) })
}

var unchanging = []string{"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid", "metadata.creationTimestamp"}

func differs(value func(object string) string) string {
	return value("object") + " != " + value("oldObject")
}

// ofEachItem gives one field of every item under a wildcard.
func ofEachItem(object string, counts *workloads.Counts, fields []string) string {
	if counts.List {
		return fmt.Sprintf("%s.map(item, %s)", items(object, counts), at("item", fields...))
	}
	return fmt.Sprintf("%s.transformMap(key, item, %s)", items(object, counts), at("item", fields...))
}
