    -- A connection keeps the library that it has loaded, and finds it again by its path. So each
    -- update spells that path as no earlier release did, and open connections load the new file too.
    -- A library that is found through dynamic_library_path has no second spelling.
    IF members <> '{}' THEN
        BEGIN
            LOAD '@SPELLING@';
            declarations := replace(declarations, 'MODULE_PATHNAME', '@SPELLING@');
        EXCEPTION WHEN undefined_file THEN
            NULL;
        END;
    END IF;
