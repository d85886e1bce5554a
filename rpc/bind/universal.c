#include "rpc/bind/universal.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct universal_address universal_format(const union address *address)
{
	struct universal_address out;
	uint16_t port = address_port(address);

	snprintf(out.text, sizeof(out.text), "%.*s.%u.%u", INET6_ADDRSTRLEN - 1,
		 address_format_host(address).text, port / 256U, port % 256U);
	return out;
}

/* Cuts ".N" off the end of @text. Returns N, or -1 if it is no byte. */
static int cut_byte(char *text)
{
	char *dot = strrchr(text, '.');

	if (!dot || !dot[1] || dot[1 + strspn(dot + 1, "0123456789")])
		return -1;
	*dot = '\0';

	unsigned long value = strtoul(dot + 1, NULL, 10);

	return value <= UINT8_MAX ? (int)value : -1;
}

bool universal_parse(const void *text, size_t len, union address *address)
{
	struct universal_address copy = { 0 };

	if (len >= sizeof(copy.text))
		return false;
	memcpy(copy.text, text, len);

	int low = cut_byte(copy.text);
	int high = cut_byte(copy.text);

	memset(address, 0, sizeof(*address));
	if (low < 0 || high < 0)
		return false;
	if (inet_pton(AF_INET, copy.text, &address->v4.sin_addr) == 1)
		address->any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, copy.text, &address->v6.sin6_addr) == 1)
		address->any.sa_family = AF_INET6;
	else
		return false;
	address_set_port(address, high << 8 | low);
	return true;
}
