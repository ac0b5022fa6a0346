-- This also makes a standby wait for, or cancel, any transaction whose snapshot is too old to see the copied rows.
VACUUM (ANALYZE) schema2_area, schema2_area_name, schema2_area_code, schema2_boundary, schema2_boundary_part,
                 schema2_relation, name_trigram;
