package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// defaultLease is how long a member stays held after its holder was killed.
	defaultLease = time.Minute
	// maxNamePrefix leaves room for a generated suffix in a name that also fits a label.
	maxNamePrefix = 54
)

// claimFlags are the flags that describe the claim itself.
type claimFlags struct {
	name                             string
	wait                             bool
	lease, lifetime                  time.Duration
	selectors, requests, annotations []string
	members                          []string
	priority                         int32
	graceSeconds                     int64
}

func (f *claimFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.name, "name", "",
		"Name of the claim, or of a set, whose claims add -0, -1, ... (default: the pool's, with a random suffix)")
	flags.Int32Var(&f.priority, "priority", 0, "Queue before claims of lower priority; at most the pool's maxPriority")
	flags.StringArrayVar(&f.members, "member", nil,
		"Take the member of this `NAME`; if repeated, one for each claim in turn")
	flags.BoolVar(&f.wait, "wait", false, "Queue for a member if none is free")
	flags.DurationVar(&f.lease, "lease", 0,
		"Expire the claim this long after its last renewal (default: 1m with a command, else the pool's)")
	flags.DurationVar(&f.lifetime, "lifetime", 0, "Expire the claim this long after it gets its member, renewed or not")
	flags.StringArrayVarP(&f.selectors, "selector", "l", nil,
		"Take a member with these `LABELS`; if repeated, they are tried in order")
	flags.StringArrayVar(&f.requests, "request", nil,
		"Take a member with at least this capacity, as `RESOURCE=AMOUNT`; may be repeated")
	flags.StringArrayVar(&f.annotations, "member-annotation", nil,
		"Annotate the member while it is held, as claim.berth.dev/`KEY=VALUE`; may be repeated")
}

// set has an entry for each member that the arguments ask for.
func (f *claimFlags) set(args []string) (*v1alpha1.ClaimSet, error) {
	pools, err := f.poolsOf(args)
	if err != nil {
		return nil, err
	}
	if len(f.members) > len(pools) {
		return nil, fmt.Errorf("--member names %d members, for %s", len(f.members), count(len(pools), "claim"))
	}
	spec, err := f.spec()
	set := &v1alpha1.ClaimSet{ObjectMeta: metav1.ObjectMeta{Name: f.name}, WhenEmpty: spec.WhenEmpty}
	if f.name == "" {
		set.GenerateName = strings.TrimSuffix(pools[0].name[:min(len(pools[0].name), maxNamePrefix)], ".") + "-"
	}
	for i, pool := range pools {
		spec := spec
		if spec.Pool, spec.Selectors = pool.name, narrowed(spec.Selectors, pool.selector); i < len(f.members) {
			spec.Member = bareName(f.members[i], "member")
		}
		set.Claims = append(set.Claims, v1alpha1.ClaimSetEntry{Spec: spec})
	}
	return set, err
}

// wantedPool is one member of a pool. Its selector is empty if any will do.
type wantedPool struct {
	name     string
	selector metav1.LabelSelector
}

// poolsOf repeats the pool of each POOL[:COUNT][@LABELS].
func (f *claimFlags) poolsOf(args []string) ([]wantedPool, error) {
	var pools []wantedPool
	for _, arg := range args {
		head, wanted, selects := strings.Cut(arg, "@")
		name, number, counted := strings.Cut(head, ":")
		if !counted {
			number = "1"
		}
		n, err := strconv.Atoi(number)
		if err != nil || n < 1 || name == "" || selects && strings.TrimSpace(wanted) == "" {
			return nil, fmt.Errorf("%q is not POOL or POOL:COUNT, with a count of 1 or more, and then perhaps @LABELS", arg)
		}
		if n > v1alpha1.MaxClaimSetSize-len(pools) {
			return nil, fmt.Errorf("%q is too many: at most %d members are claimed together", arg, v1alpha1.MaxClaimSetSize)
		}
		pool := wantedPool{name: bareName(name, "pool")}
		if pool.selector, err = parseSelector(wanted); err != nil {
			return nil, fmt.Errorf("%q: the labels after @: %w", arg, err)
		}
		repeated := slices.ContainsFunc(pools, func(p wantedPool) bool { return p.name == pool.name })
		if len(f.selectors) > 1 && !selects && repeated {
			return nil, fmt.Errorf("pool %q is named twice, but each -l applies to every claim. For unlike members, write: "+
				"%[1]s@%[2]s %[1]s@%[3]s", pool.name, f.selectors[0], f.selectors[1])
		}
		pools = append(pools, slices.Repeat([]wantedPool{pool}, n)...)
	}
	return pools, nil
}

// narrowed adds one pool's own requirements to each of the selectors that all claims have.
func narrowed(shared []metav1.LabelSelector, own metav1.LabelSelector) (all []metav1.LabelSelector) {
	if len(shared) == 0 && len(own.MatchExpressions) > 0 {
		return []metav1.LabelSelector{own}
	}
	for _, selector := range shared {
		all = append(all,
			metav1.LabelSelector{MatchExpressions: slices.Concat(selector.MatchExpressions, own.MatchExpressions)})
	}
	return all
}

func (f *claimFlags) spec() (v1alpha1.ClaimSpec, error) {
	spec := v1alpha1.ClaimSpec{Priority: f.priority, WhenEmpty: v1alpha1.WhenEmptyRefuse}
	spec.TerminationGracePeriodSeconds = f.graceSeconds
	if f.wait {
		spec.WhenEmpty = v1alpha1.WhenEmptyWait
	}
	var errs [5]error
	spec.LeaseDuration, errs[0] = optionalDuration("--lease", f.lease)
	spec.Lifetime, errs[1] = optionalDuration("--lifetime", f.lifetime)
	spec.Selectors, errs[2] = selectors(f.selectors)
	spec.Requests, errs[3] = requests(f.requests)
	spec.MemberAnnotations, errs[4] = pairs("--member-annotation", f.annotations)
	return spec, errors.Join(errs[:]...)
}

func optionalDuration(flag string, d time.Duration) (*metav1.Duration, error) {
	if d < 0 {
		return nil, fmt.Errorf("%s cannot be negative", flag)
	}
	if d == 0 {
		return nil, nil
	}
	return &metav1.Duration{Duration: d}, nil
}

func selectors(args []string) ([]metav1.LabelSelector, error) {
	var all []metav1.LabelSelector
	for _, arg := range args {
		selector, err := parseSelector(arg)
		if err != nil {
			return nil, fmt.Errorf("--selector %q: %w", arg, err)
		}
		all = append(all, selector)
	}
	return all, nil
}

var selectorOperators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn,
	selection.In:        metav1.LabelSelectorOpIn,
	selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
	selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// parseSelector takes all that kubectl's -l does. metav1.ParseToLabelSelector has no "!=".
func parseSelector(text string) (metav1.LabelSelector, error) {
	var selector metav1.LabelSelector
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return selector, err
	}
	for _, r := range requirements {
		operator, ok := selectorOperators[r.Operator()]
		if !ok {
			return selector, fmt.Errorf("a claim cannot select with the operator %q", r.Operator())
		}
		selector.MatchExpressions = append(selector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: r.ValuesUnsorted()})
	}
	return selector, nil
}

func requests(args []string) (corev1.ResourceList, error) {
	amounts, err := pairs("--request", args)
	if err != nil {
		return nil, err
	}
	all := corev1.ResourceList{}
	for name, amount := range amounts {
		if all[corev1.ResourceName(name)], err = resource.ParseQuantity(amount); err != nil {
			return nil, fmt.Errorf("--request %s: %q is not an amount such as 2, 500m or 10Gi", name, amount)
		}
	}
	return all, nil
}
