#include "xprt/engine/provider.h"

#include <stdio.h>

const struct provider *provider_choose(const char *name, char *why, size_t size)
{
	char devices[256];

	if (!strcmp(name, iwarp_provider.name)) {
		snprintf(why, size, "it was asked for");
		return &iwarp_provider;
	}
	if (strcmp(name, verbs_provider.name) != 0 && strcmp(name, "auto") != 0) {
		snprintf(why, size, "the providers are auto, verbs and iwarp");
		return NULL;
	}
	if (verbs_list_devices(devices, sizeof(devices)) > 0) {
		snprintf(why, size, "this machine has %s", devices);
		return &verbs_provider;
	}
	snprintf(why, size, "this machine has no RDMA device");
	return strcmp(name, "auto") == 0 ? &iwarp_provider : NULL;
}
