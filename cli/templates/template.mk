template.so: template.c plugrun.h
	$(CC) $(CFLAGS) -Wall -shared -fPIC -I. template.c -o $@
