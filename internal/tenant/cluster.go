package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/schema"
)

// sharedGroup is HBase's name for the servers that are in no other group.
const sharedGroup = "default"

// HBase counts stored bytes, packing and Spark included, where our limits count what callers send and
// get. Its quotas are therefore set well above the limits, to catch only what goes round the service.
const (
	quotaBytesPerRecord = 2 << 10
	quotaReadFactor     = 4
	quotaSpaceFactor    = 2
	// minQuota lets the largest single request pass, which HBase would otherwise refuse for ever.
	minQuota = 64 << 20
)

// Groups is a back end that can give a namespace servers of its own.
// Its methods, like that of Quotas, give errors.ErrUnsupported if the cluster has the feature turned off.
type Groups interface {
	// ServerGroups returns the servers by the name of their group.
	ServerGroups(ctx context.Context) (map[string][]string, error)
	// Dedicate puts a namespace's tables, later ones too, in a group of its name with exactly
	// these servers. With none it undoes that. It can be repeated.
	Dedicate(ctx context.Context, namespace string, servers []string) error
}

// Quotas is a back end that can limit a namespace by itself. Zero removes a quota.
type Quotas interface {
	SetQuotas(ctx context.Context, namespace string, writeBytesPerMinute, readBytesPerMinute, spaceBytes int64) error
}

// RegionServers lists the cluster's servers by address.
func (s *Service) RegionServers(ctx context.Context) ([]schema.RegionServer, error) {
	groups, err := s.serverGroups(ctx)
	servers := []schema.RegionServer{}
	for group, addresses := range groups {
		for _, address := range addresses {
			servers = append(servers, schema.RegionServer{Address: address, Group: group})
		}
	}
	slices.SortFunc(servers, func(a, b schema.RegionServer) int { return cmp.Compare(a.Address, b.Address) })
	return servers, err
}

// Place dedicates exactly these region servers to a tenant, or with none makes it shared.
// Reads and writes go on meanwhile. After an error, call it again.
func (s *Service) Place(ctx context.Context, tenant catalog.Tenant, servers []string) (schema.Tenant, error) {
	servers = slices.Compact(slices.Sorted(slices.Values(servers)))
	groups, err := s.serverGroups(ctx)
	switch {
	case fault.KindOf(err) == fault.Unanswerable && len(servers) == 0: // it is shared already
	case err != nil:
		return schema.Tenant{}, err
	default:
		if err := checkFree(groups, tenant.Namespace, servers); err != nil {
			return schema.Tenant{}, err
		}
		if err := s.backEnd.(Groups).Dedicate(ctx, tenant.Namespace, servers); err != nil {
			return schema.Tenant{}, fault.New(fault.Unavailable, "the move is unfinished, so ask for it again: %w", err)
		}
	}
	settings, err := s.update(ctx, tenant, func(settings *schema.TenantSettings) { settings.RegionServers = servers })
	if err != nil {
		return schema.Tenant{}, err
	}
	return describe(tenant, settings), s.Measure(ctx, tenant)
}

func (s *Service) serverGroups(ctx context.Context) (map[string][]string, error) {
	cluster, ok := s.backEnd.(Groups)
	if !ok {
		return nil, fault.New(fault.Unanswerable, "the embedded store has no region servers; dedicated tenants need HBase")
	}
	groups, err := cluster.ServerGroups(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, &fault.Error{Kind: fault.Unanswerable, Err: err}
	}
	return groups, err
}

func checkFree(groups map[string][]string, namespace string, servers []string) error {
	free := slices.Concat(groups[sharedGroup], groups[namespace])
	for _, server := range servers {
		if slices.Contains(free, server) {
			continue
		}
		for group, members := range groups {
			if slices.Contains(members, server) {
				return fault.New(fault.Conflict, "region_servers: %s is in the group %s", server, group)
			}
		}
		return fault.New(fault.Invalid, "region_servers: the cluster has no server %.100q; these are free: %.500s", server, strings.Join(free, ", "))
	}
	if len(servers) > 0 && !slices.ContainsFunc(groups[sharedGroup], func(server string) bool { return !slices.Contains(servers, server) }) {
		return fault.New(fault.Conflict, "region_servers: one server at least must stay shared, for the catalog and HBase's own tables")
	}
	return nil
}

func (s *Service) setQuotas(ctx context.Context, tenant catalog.Tenant, limits schema.Limits) error {
	cluster, ok := s.backEnd.(Quotas)
	if !ok {
		return nil
	}
	const minute = 60
	writes := float64(limits.WriteRecordsPerSecond) * quotaBytesPerRecord * minute
	var reads float64
	if limits.ReadBytesPerSecond > 0 {
		reads = float64(limits.ReadBytesPerSecond)*quotaReadFactor*minute + writes // the packer reads what was written
	}
	err := cluster.SetQuotas(ctx, tenant.Namespace, quota(writes), quota(reads), quota(float64(limits.StorageBytes)*quotaSpaceFactor))
	if errors.Is(err, errors.ErrUnsupported) {
		slog.Warn("the limits hold in the service, but not for programs that use HBase directly", "tenant", tenant.Name, "reason", err)
		return nil
	} else if err != nil {
		return fmt.Errorf("the limits are stored, but not yet HBase's quotas, so set them again: %w", err)
	}
	return nil
}

func quota(bytes float64) int64 {
	if bytes == 0 {
		return 0
	}
	return int64(min(max(bytes, minQuota), maxLimit))
}
